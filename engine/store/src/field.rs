//! How values cross into and out of the three column types that both databases share.

use atlas_model::{
    json,
    workdir::{Leftovers, Snapshot},
};
use atlas_protocol::{
    Activity, Attachment, AttachmentId, ConversationId, ForkPoint, HitKind, HostId, HostInfo,
    LoginId, PermissionId, PermissionOption, PushKeys, RunId, Seq, TurnId, TurnState, UserId,
};
use serde::de::DeserializeOwned;
use sqlx::{
    Any, Decode, Encode, Row as _, Type,
    any::{AnyArguments, AnyRow},
};
use uuid::Uuid;

use super::{Result, StoreError};

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

/// A type that is stored in one column.
pub trait Field: Sized {
    type Column: for<'a> Decode<'a, Any> + for<'a> Encode<'a, Any> + Type<Any> + 'static;

    fn to_column(&self) -> Self::Column;
    fn from_column(column: Self::Column) -> Option<Self>;
}

/// Implements [`Field`], given the column's type and the conversions to it and from it.
macro_rules! fields {
    ($($($name:ty),+ as $column:ty: $to:expr, $from:expr;)+) => {$($(
        impl $crate::field::Field for $name {
            type Column = $column;

            fn to_column(&self) -> $column {
                let convert: fn(&Self) -> $column = $to;
                convert(self)
            }

            fn from_column(column: $column) -> Option<Self> {
                let convert: fn($column) -> Option<Self> = $from;
                convert(column)
            }
        }
    )+)+};
}
pub(super) use fields;

/// Text that may hold NUL, kept as bytes.
pub struct Text(pub String);

fields! {
    i64 as i64: |value| *value, Some;
    u64 as i64: |value| (*value).try_into().unwrap_or(i64::MAX), |column| column.try_into().ok();
    bool as i64: |value| (*value).into(), |column| Some(column != 0);
    Seq as i64: |seq| seq.0.to_column(), |column| u64::from_column(column).map(Seq);
    PermissionId as i64: |id| id.0.to_column(), |column| Seq::from_column(column).map(PermissionId);
    String as String: String::clone, Some;
    Uuid, UserId, HostId, ConversationId, TurnId, RunId, AttachmentId, LoginId as String:
        ToString::to_string, |column| column.parse().ok();
    TurnState, HitKind as String: |it| it.name().into(), |column| Self::from_name(&column);
    HostInfo, Snapshot, Leftovers, PushKeys, Vec<Attachment>, Vec<PermissionOption>, ForkPoint as String:
        json, |column| serde_json::from_str(&column).ok();
    Activity as String: json, |column| Some(json_or_default(&column));
    Vec<u8> as Vec<u8>: Vec::clone, Some;
    // Lossy, because a query may cut the bytes short inside a character.
    Text as Vec<u8>:
        |text| text.0.as_bytes().into(), |column| Some(Text(String::from_utf8_lossy(&column).into()));
}

/// Reads JSON that Atlas can do without, so that damage to it fails no start and no other
/// conversation.
pub fn json_or_default<T: Default + DeserializeOwned>(column: &str) -> T {
    serde_json::from_str(column).unwrap_or_else(|_| {
        tracing::warn!(kind = std::any::type_name::<T>(), "a damaged value is read as empty");
        T::default()
    })
}

/// A statement's parameter: a field, a nullable one, or borrowed text.
pub trait Value: Sync {
    fn bind(&self, query: Query) -> Query;
}

impl<F: Field + Sync> Value for F {
    fn bind(&self, query: Query) -> Query {
        query.bind(self.to_column())
    }
}

impl<F: Field + Sync> Value for Option<F> {
    fn bind(&self, query: Query) -> Query {
        query.bind(self.as_ref().map(F::to_column))
    }
}

impl Value for &str {
    fn bind(&self, query: Query) -> Query {
        query.bind(self.to_string())
    }
}

/// The columns of a row, which are read from left to right.
pub struct Columns<'a> {
    row: &'a AnyRow,
    next: usize,
}

impl<'a> Columns<'a> {
    pub fn of(row: &'a AnyRow) -> Self {
        Self { row, next: 0 }
    }

    pub fn read<R: Row>(&mut self) -> Result<R> {
        R::read(self)
    }

    /// Reads a [`Text`]. NULL is empty.
    pub fn text(&mut self) -> Result<String> {
        Ok(self.read::<Option<Text>>()?.map(|text| text.0).unwrap_or_default())
    }

    fn decode<C: Decode<'a, Any> + Type<Any>>(&mut self) -> Result<C> {
        self.next += 1;
        Ok(self.row.try_get(self.next - 1)?)
    }
}

/// What consecutive columns are read as: a field, a nullable one, or a tuple or struct of rows.
pub trait Row: Sized {
    fn read(row: &mut Columns) -> Result<Self>;
}

fn convert<F: Field>(column: F::Column) -> Result<F> {
    F::from_column(column).ok_or(StoreError::Damaged(std::any::type_name::<F>()))
}

impl<F: Field> Row for F {
    fn read(row: &mut Columns) -> Result<Self> {
        convert(row.decode()?)
    }
}

impl<F: Field> Row for Option<F> {
    fn read(row: &mut Columns) -> Result<Self> {
        row.decode::<Option<F::Column>>()?.map(convert).transpose()
    }
}

macro_rules! tuple_rows {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: Row, $($rest: Row),*)?> Row for ($($first, $($rest),*)?) {
            fn read(_row: &mut Columns) -> Result<Self> {
                Ok(($(_row.read::<$first>()?, $(_row.read::<$rest>()?),*)?))
            }
        }
        $(tuple_rows!($($rest)*);)?
    };
}

tuple_rows!(A B C D E F G H I);

/// Implements [`Row`] for a struct whose fields are read in the order that is given.
macro_rules! struct_row {
    ($name:ident { $($field:ident),+ }) => {
        impl $crate::field::Row for $name {
            fn read(row: &mut $crate::field::Columns) -> $crate::Result<Self> {
                Ok(Self { $($field: row.read()?),+ })
            }
        }
    };
}
pub(super) use struct_row;
