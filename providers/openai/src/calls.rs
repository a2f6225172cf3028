//! Puts tool calls together from their pieces. Servers leave out, repeat and reuse both `index` and
//! `id`.

use serde_json::{Map, Value};
use tollgate_kernel::Call;
use tollgate_wire::{Budget, OverLimit, is_valid_json, text_at};

use crate::reasoning;

type Signatures = Map<String, Value>;

/// One call as far as it has arrived, or one piece of it.
#[derive(Default)]
struct Partial {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    signatures: Signatures,
}

impl Partial {
    fn read(delta: &Value, budget: &mut Budget) -> Result<Self, OverLimit> {
        let arguments = match delta.pointer("/function/arguments") {
            Some(Value::String(text)) => text.clone(),
            None | Some(Value::Null) => String::new(),
            Some(object) => object.to_string(),
        };
        let id = text_at(delta, "/id").into();
        let name = text_at(delta, "/function/name").into();
        let mut piece = Self {
            index: delta["index"].as_u64(),
            id,
            name,
            arguments,
            signatures: Map::new(),
        };
        reasoning::keep(&mut piece.signatures, delta, budget)?;
        Ok(piece)
    }

    fn is_whole(&self) -> bool {
        self.arguments.trim_end().ends_with('}') && is_valid_json(&self.arguments)
    }

    /// Whether `piece`, which has this call's place, opens another call all the same.
    fn ends_before(&self, piece: &Self) -> bool {
        let differ =
            |mine: &str, other: &str| !mine.is_empty() && !other.is_empty() && mine != other;
        let named = !piece.name.is_empty();
        let opens = piece.arguments.trim_start().starts_with('{');
        if differ(&self.id, &piece.id) {
            // Some servers put a fresh id on every piece.
            return named
                || self.is_whole()
                || (self.arguments.is_empty() && piece.arguments.is_empty());
        }
        if differ(&self.name, &piece.name) {
            // Before any arguments, it may be the rest of the name.
            return !self.arguments.is_empty() || piece.index.is_none();
        }
        named && opens && self.is_whole()
    }

    fn extend(&mut self, piece: Self) {
        if self.id.is_empty() {
            self.id = piece.id;
        }
        if self.name != piece.name {
            self.name += &piece.name;
        }
        // Some servers send `{}` to hold the place of the arguments, before them or after.
        if self.arguments == "{}" && !piece.arguments.trim().is_empty() {
            self.arguments.clear();
        }
        if piece.arguments != "{}" || !self.is_whole() {
            self.arguments += &piece.arguments;
        }
        self.signatures.extend(piece.signatures);
    }
}

#[derive(Default)]
pub(crate) struct Calls(Vec<Partial>);

impl Calls {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Takes in a call that arrived in one piece.
    pub(crate) fn add_whole(&mut self, call: &Value, budget: &mut Budget) -> Result<(), OverLimit> {
        self.0.push(Partial::read(call, budget)?);
        Ok(())
    }

    pub(crate) fn add_piece(
        &mut self,
        delta: &Value,
        budget: &mut Budget,
    ) -> Result<(), OverLimit> {
        let piece = Partial::read(delta, budget)?;
        let in_place = |call: &Partial| {
            piece.index.is_none() || call.index.is_none() || call.index == piece.index
        };
        // Some servers count the pieces, not the calls, in `index`.
        let goes_on =
            |call: &Partial| in_place(call) || (piece.name.is_empty() && !call.is_whole());
        let by_id = self
            .0
            .iter()
            .rposition(|call| !piece.id.is_empty() && call.id == piece.id && goes_on(call));
        let position = by_id.or_else(|| self.0.iter().rposition(in_place));
        match position
            .and_then(|position| self.0.get_mut(position))
            .filter(|call| !call.ends_before(&piece))
        {
            Some(call) => call.extend(piece),
            None => self.0.push(piece),
        }
        Ok(())
    }

    /// The calls, and the signatures of each. Exact repeats go here, so that the two lists stay in
    /// call.
    pub(crate) fn finish(
        self,
        cut_off: bool,
        budget: &mut Budget,
    ) -> Result<(Vec<Call>, Vec<Signatures>), OverLimit> {
        let mut calls = Vec::new();
        let mut signatures = Vec::new();
        for partial in self
            .0
            .into_iter()
            .filter(|call| !(call.name.is_empty() && call.arguments.is_empty()))
        {
            let call = tollgate_wire::call(
                &partial.id,
                &partial.name,
                &partial.arguments,
                cut_off,
                budget,
            )?;
            if call.id.is_empty() || !calls.contains(&call) {
                calls.push(call);
                signatures.push(partial.signatures);
            }
        }
        Ok((calls, signatures))
    }
}
