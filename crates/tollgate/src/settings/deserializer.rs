//! Reads settings out of a parsed TOML document.
//!
//! The `toml` crate's own deserializer compiles each struct's reader four times: for a table, a
//! list, a date and a span. This one compiles each reader only for the shape that it asks for,
//! which the small images need.

use std::fmt::Display;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Error as _, Unexpected, Visitor};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

const TOO_LARGE: &str = "this number is too large";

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
    /// As it is written. Only a build with a setting that takes one needs the code to parse it.
    Float(&'a str),
    Boolean(bool),
    List(Items<'a>),
    Table(&'a DeTable<'a>),
}

impl<'a> Node<'a> {
    fn shape(self) -> Result<Shape<'a>, Problem> {
        match self.0 {
            DeValue::String(text) => Ok(Shape::Text(text)),
            DeValue::Integer(number) => integer(number.as_str(), number.radix()),
            DeValue::Float(number) => Ok(Shape::Float(number.as_str())),
            DeValue::Boolean(value) => Ok(Shape::Boolean(*value)),
            DeValue::Array(items) => Ok(Shape::List(Items(items.iter()))),
            DeValue::Table(table) => Ok(Shape::Table(table)),
            DeValue::Datetime(_) => Err(Problem::custom("put a date or a time in quotes")),
        }
    }

    fn is_not(self, expected: &dyn de::Expected) -> Problem {
        let found = match self.shape() {
            Ok(Shape::Text(text)) => Unexpected::Str(text),
            Ok(Shape::Signed(number)) => Unexpected::Signed(number),
            Ok(Shape::Unsigned(number)) => Unexpected::Unsigned(number),
            Ok(Shape::Float(digits)) => Unexpected::Other(&format!("floating point `{digits}`")),
            Ok(Shape::Boolean(value)) => Unexpected::Bool(value),
            Ok(Shape::List(_)) => Unexpected::Seq,
            Ok(Shape::Table(_)) => Unexpected::Map,
            Err(problem) => return problem,
        };
        Problem::invalid_type(found, expected)
    }
}

fn integer(digits: &str, radix: u32) -> Result<Shape<'static>, Problem> {
    let signed = i64::from_str_radix(digits, radix).map(Shape::Signed);
    let number = signed.or_else(|_| u64::from_str_radix(digits, radix).map(Shape::Unsigned));
    number.map_err(|_| Problem::custom(TOO_LARGE))
}

fn float(digits: &str) -> Result<f64, Problem> {
    let fits = |value: &f64| !value.is_infinite() || digits.contains("inf");
    let number = digits.parse().ok().filter(fits);
    number.ok_or_else(|| Problem::custom(TOO_LARGE))
}

/// Defines methods of the deserializer that do the same as another.
macro_rules! same_as {
    ($target:ident: $($method:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.shape()? {
            Shape::Text(text) => visitor.visit_str(text),
            Shape::Signed(number) => visitor.visit_i64(number),
            Shape::Unsigned(number) => visitor.visit_u64(number),
            Shape::Float(digits) => visitor.visit_f64(float(digits)?),
            Shape::Boolean(value) => visitor.visit_bool(value),
            Shape::List(items) => visitor.visit_seq(items),
            Shape::Table(table) => visitor.visit_map(Entries::of(table)),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::String(text) => visitor.visit_str(text),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.shape()? {
            Shape::Signed(number) => visitor.visit_i64(number),
            Shape::Unsigned(number) => visitor.visit_u64(number),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::Boolean(value) => visitor.visit_bool(*value),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::Array(items) => visitor.visit_seq(Items(items.iter())),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::Table(table) => visitor.visit_map(Entries::of(table)),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.deserialize_map(visitor)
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

    same_as!(deserialize_str: deserialize_string, deserialize_identifier);
    same_as!(deserialize_i64: deserialize_i8, deserialize_i16, deserialize_i32);
    same_as!(deserialize_i64: deserialize_u8, deserialize_u16, deserialize_u32, deserialize_u64);

    serde::forward_to_deserialize_any! {
        f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct ignored_any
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

/// serde_json words a mismatch as serde does, but without the standard library's code for printing
/// a float, which nothing else in the kernel image needs.
impl de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self {
            message: message.to_string(),
            offset: None,
        }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(serde_json::Error::invalid_type(found, expected))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(serde_json::Error::invalid_value(found, expected))
    }
}

impl Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
