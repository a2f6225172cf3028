//! The conditions of `#[cfg(…)]`.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cfg {
    Test,
    Feature(String),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    /// A platform or the like. Code for any platform counts.
    Other,
}

/// Ordered so that `all` is the least of its parts and `any` the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl Cfg {
    /// The first condition among `tokens`, which is all that `cfg` has and the one that governs a
    /// `cfg_attr`.
    pub(super) fn parse(tokens: TokenStream) -> Self {
        Self::list(tokens).into_iter().next().unwrap_or(Self::Other)
    }

    fn list(tokens: TokenStream) -> Vec<Self> {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let parts = tokens
            .split(|token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ','));
        parts
            .filter(|part| !part.is_empty())
            .map(Self::one)
            .collect()
    }

    fn one(tokens: &[TokenTree]) -> Self {
        use TokenTree::{Group, Ident, Punct};
        match tokens {
            [Ident(name)] if name == "test" => Self::Test,
            [Ident(name), Punct(_), value @ ..] if name == "feature" => {
                // In a macro the value may be `$name`, which no feature is called.
                let value = value.iter().cloned().collect();
                Self::Feature(
                    syn::parse2::<syn::LitStr>(value)
                        .map(|text| text.value())
                        .unwrap_or_default(),
                )
            }
            [Ident(name), Group(inner)] if name == "not" => {
                Self::Not(Box::new(Self::parse(inner.stream())))
            }
            [Ident(name), Group(inner)] if name == "all" => Self::All(Self::list(inner.stream())),
            [Ident(name), Group(inner)] if name == "any" => Self::Any(Self::list(inner.stream())),
            _ => Self::Other,
        }
    }

    pub(super) fn mentions(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Not(inner) => inner.mentions(wanted),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.mentions(wanted)),
            _ => wanted(self),
        }
    }

    /// Whether only a test build can meet it.
    pub(super) fn needs_test(&self) -> bool {
        self.mentions(&|part| *part == Self::Test) && self.truth(&|_| Truth::Maybe) == Truth::No
    }

    /// Whether an ordinary build with just these features can meet it.
    pub(super) fn allows(&self, features: &BTreeSet<&str>) -> bool {
        self.truth(&|name| {
            if features.contains(name) {
                Truth::Yes
            } else {
                Truth::No
            }
        }) != Truth::No
    }

    fn truth(&self, feature: &impl Fn(&str) -> Truth) -> Truth {
        match self {
            Self::Test => Truth::No,
            Self::Feature(name) => feature(name),
            Self::Not(inner) => match inner.truth(feature) {
                Truth::No => Truth::Yes,
                Truth::Maybe => Truth::Maybe,
                Truth::Yes => Truth::No,
            },
            Self::All(parts) => parts
                .iter()
                .map(|part| part.truth(feature))
                .min()
                .unwrap_or(Truth::Yes),
            Self::Any(parts) => parts
                .iter()
                .map(|part| part.truth(feature))
                .max()
                .unwrap_or(Truth::No),
            Self::Other => Truth::Maybe,
        }
    }
}
