//! Shows a reply's text as it arrives, less its reasoning and what may be a call.

use tollgate_kernel::Event;
use tollgate_text::ReasoningFilter;

use crate::text_call;

pub(crate) type Show<'a> = &'a dyn Fn(Event<'_>);

pub(crate) struct LiveText<'a> {
    show: Show<'a>,
    text_calls: bool,
    /// Whether this model's replies are known to start with reasoning that has no opening tag.
    expects_reasoning: bool,
    filter: ReasoningFilter,
    /// How many bytes of the reply have been read, and how many of the answer shown.
    read: usize,
    shown: usize,
}

impl<'a> LiveText<'a> {
    pub(crate) fn new(show: Show<'a>, text_calls: bool, expects_reasoning: bool) -> Self {
        Self {
            show,
            text_calls,
            expects_reasoning,
            filter: ReasoningFilter::default(),
            read: 0,
            shown: 0,
        }
    }

    /// Takes in the reply's whole text so far.
    pub(crate) fn update(&mut self, text: &str) {
        let fresh = text.get(self.read..).unwrap_or_default();
        if fresh.is_empty() {
            return;
        }
        let known_before = self.began_in_reasoning();
        self.filter.push(fresh);
        self.read = text.len();
        if !known_before && self.began_in_reasoning() && self.shown > 0 {
            (self.show)(Event::Retrying(
                "that was the model's reasoning; its answer follows",
            ));
            self.shown = 0;
        }
        if !self.expects_reasoning || self.filter.saw_reasoning() {
            self.shown += self.show_rest(self.filter.answer());
        }
    }

    pub(crate) fn began_in_reasoning(&self) -> bool {
        self.filter.began_in_reasoning()
    }

    /// Shows what was still in doubt, and gives the answer.
    pub(crate) fn finish(mut self, cut_off: bool) -> String {
        let answer = std::mem::take(&mut self.filter).finish(cut_off);
        self.show_rest(&answer);
        answer
    }

    /// Returns how many bytes it showed.
    fn show_rest(&self, answer: &str) -> usize {
        let rest = answer.get(self.shown..).unwrap_or_default();
        if rest.is_empty() || (self.text_calls && text_call::may_start(answer)) {
            return 0;
        }
        (self.show)(Event::Text(rest));
        rest.len()
    }
}
