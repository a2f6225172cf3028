//! Reads settings out of a parsed TOML document.
//!
//! The `toml` crate's own deserializer compiles each struct's reader four times: for a table, a
//! list, a date and a span. This one does so once, which the small images need.

use std::fmt::Display;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Error as _, Unexpected, Visitor};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

/// What is wrong, and at which byte of the text.
#[derive(Debug)]
pub(super) struct Problem {
    pub(super) message: String,
    pub(super) offset: Option<usize>,
}

pub(super) fn from_str<T: de::DeserializeOwned>(text: &str) -> Result<T, Problem> {
    let table = DeTable::parse(text).map_err(|error| Problem {
        message: error.message().into(),
        offset: error.span().map(|span| span.start),
    })?;
    T::deserialize(Node(&DeValue::Table(table.into_inner())))
}

#[derive(Clone, Copy)]
struct Node<'a>(&'a DeValue<'a>);

/// A value as serde knows it.
enum Shape<'a> {
    Text(&'a str),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Boolean(bool),
    List(Items<'a>),
    Table(&'a DeTable<'a>),
}

impl<'a> Node<'a> {
    fn shape(self) -> Result<Shape<'a>, Problem> {
        let number = match self.0 {
            DeValue::String(text) => return Ok(Shape::Text(text)),
            DeValue::Boolean(value) => return Ok(Shape::Boolean(*value)),
            DeValue::Array(items) => return Ok(Shape::List(Items(items.iter()))),
            DeValue::Table(table) => return Ok(Shape::Table(table)),
            DeValue::Datetime(_) => return Err(Problem::custom("put a date or a time in quotes")),
            DeValue::Integer(number) => {
                let (digits, radix) = (number.as_str(), number.radix());
                let signed = i64::from_str_radix(digits, radix).map(Shape::Signed);
                let unsigned = || u64::from_str_radix(digits, radix).map(Shape::Unsigned);
                signed.or_else(|_| unsigned()).ok()
            }
            DeValue::Float(number) => {
                let fits = |value: &f64| !value.is_infinite() || number.as_str().contains("inf");
                number.as_str().parse().ok().filter(fits).map(Shape::Float)
            }
        };
        number.ok_or_else(|| Problem::custom("this number is too large"))
    }

    fn is_not(self, expected: &dyn de::Expected) -> Problem {
        let found = match self.shape() {
            Ok(Shape::Text(text)) => Unexpected::Str(text),
            Ok(Shape::Signed(number)) => Unexpected::Signed(number),
            Ok(Shape::Unsigned(number)) => Unexpected::Unsigned(number),
            Ok(Shape::Float(number)) => Unexpected::Float(number),
            Ok(Shape::Boolean(value)) => Unexpected::Bool(value),
            Ok(Shape::List(_)) => Unexpected::Seq,
            Ok(Shape::Table(_)) => Unexpected::Map,
            Err(problem) => return problem,
        };
        Problem::invalid_type(found, expected)
    }
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.shape()? {
            Shape::Text(text) => visitor.visit_str(text),
            Shape::Signed(number) => visitor.visit_i64(number),
            Shape::Unsigned(number) => visitor.visit_u64(number),
            Shape::Float(number) => visitor.visit_f64(number),
            Shape::Boolean(value) => visitor.visit_bool(value),
            Shape::List(items) => visitor.visit_seq(items),
            Shape::Table(table) => visitor.visit_map(Entries::of(table)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::Table(table) => visitor.visit_map(Entries::of(table)),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::String(name) => visitor.visit_str(name),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::String(name) => visitor.visit_enum(StrDeserializer::new(name)),
            _ => Err(self.is_not(&"a string")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Spanned<DeValue<'a>>>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Problem> {
        self.0.next().map(|item| read(seed, item)).transpose()
    }
}

struct Entries<'a> {
    rest: toml::map::Iter<'a, Spanned<DeString<'a>>, Spanned<DeValue<'a>>>,
    /// The value of the key that was read last.
    value: Option<&'a Spanned<DeValue<'a>>>,
}

impl<'a> Entries<'a> {
    fn of(table: &'a DeTable<'a>) -> Self {
        Self {
            rest: table.iter(),
            value: None,
        }
    }

    fn next_name(&mut self) -> Option<Spanned<DeValue<'a>>> {
        let (key, value) = self.rest.next()?;
        self.value = Some(value);
        let name = DeString::Borrowed(key.get_ref());
        Some(Spanned::new(key.span(), DeValue::String(name)))
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Problem;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Problem> {
        self.next_name().map(|key| read(seed, &key)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        match self.value.take() {
            Some(value) => read(seed, value),
            None => Err(Problem::custom("a value has no key")),
        }
    }
}

/// A problem is placed at the innermost key or value that it concerns.
fn read<'de, T: DeserializeSeed<'de>>(
    seed: T,
    value: &Spanned<DeValue<'_>>,
) -> Result<T::Value, Problem> {
    let mut outcome = seed.deserialize(Node(value.get_ref()));
    if let Err(problem) = &mut outcome {
        problem.offset.get_or_insert(value.span().start);
    }
    outcome
}

impl de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self {
            message: message.to_string(),
            offset: None,
        }
    }
}

impl Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
