//! How values cross into and out of the three column types that both databases share.

use atlas_protocol::{
    AttachmentId, ConversationId, HostId, LoginId, PermissionId, RunId, Seq, TurnId, TurnState,
    UserId,
};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{
    Any, Decode, Encode, Row as _, Type,
    any::{AnyArguments, AnyRow},
};
use uuid::Uuid;

use super::{Result, StoreError};

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

pub trait Field: Sized {
    type Column: for<'a> Decode<'a, Any> + for<'a> Encode<'a, Any> + Type<Any> + 'static;

    fn to_column(&self) -> Self::Column;
    fn from_column(column: Self::Column) -> Option<Self>;
}

macro_rules! fields {
    ($($($name:ty),+ as $column:ty: $to:expr, $from:expr;)+) => {$($(
        impl Field for $name {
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
    TurnState as String: |state| state.name().into(), |column| TurnState::from_name(&column);
    Vec<u8> as Vec<u8>: Vec::clone, Some;
    // Lossy, because a query may cut the bytes short inside a character.
    Text as Vec<u8>:
        |text| text.0.as_bytes().into(), |column| Some(Text(String::from_utf8_lossy(&column).into()));
}

pub struct Json<T>(pub T);

impl<T: Serialize + DeserializeOwned> Field for Json<T> {
    type Column = String;

    fn to_column(&self) -> String {
        atlas_model::json(&self.0)
    }

    fn from_column(column: String) -> Option<Self> {
        serde_json::from_str(&column).ok().map(Self)
    }
}

/// JSON that Atlas can do without, so that damage to it fails no start and no other conversation.
pub struct JsonOrDefault<T>(pub T);

impl<T: Default + Serialize + DeserializeOwned> Field for JsonOrDefault<T> {
    type Column = String;

    fn to_column(&self) -> String {
        atlas_model::json(&self.0)
    }

    fn from_column(column: String) -> Option<Self> {
        let Json(value) = Json::from_column(column).unwrap_or_else(|| {
            tracing::warn!(kind = std::any::type_name::<T>(), "a damaged value is read as empty");
            Json(T::default())
        });
        Some(Self(value))
    }
}

/// A field, or a nullable one.
pub trait Value: Sync {
    fn bind(&self, query: Query) -> Query;

    fn read(row: &AnyRow, index: usize) -> Result<Self>
    where
        Self: Sized;
}

fn convert<F: Field>(column: F::Column) -> Result<F> {
    F::from_column(column).ok_or(StoreError::Damaged(std::any::type_name::<F>()))
}

impl<F: Field + Sync> Value for F {
    fn bind(&self, query: Query) -> Query {
        query.bind(self.to_column())
    }

    fn read(row: &AnyRow, index: usize) -> Result<Self> {
        convert(row.try_get(index)?)
    }
}

impl<F: Field + Sync> Value for Option<F> {
    fn bind(&self, query: Query) -> Query {
        query.bind(self.as_ref().map(F::to_column))
    }

    fn read(row: &AnyRow, index: usize) -> Result<Self> {
        row.try_get::<Option<F::Column>, _>(index)?.map(convert).transpose()
    }
}

pub trait Row: Sized {
    fn read(row: &AnyRow) -> Result<Self>;
}

macro_rules! rows {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Value, $($rest: Value),*> Row for ($first, $($rest),*) {
            fn read(row: &AnyRow) -> Result<Self> {
                let mut columns = 0..;
                let mut next = || columns.next().unwrap_or_default();
                Ok(($first::read(row, next())?, $($rest::read(row, next())?),*))
            }
        }
        rows!($($rest)*);
    };
}

rows!(A B C D E F G H I);

/// Declares a row that is too wide to read as a tuple. Its fields are in the order of the columns.
macro_rules! wide_row {
    (struct $name:ident { $($field:ident: $kind:ty,)+ }) => {
        struct $name {
            $($field: $kind,)+
        }

        impl $crate::field::Row for $name {
            fn read(row: &sqlx::any::AnyRow) -> $crate::Result<Self> {
                let mut columns = 0..;
                let mut next = || columns.next().unwrap_or_default();
                Ok(Self { $($field: $crate::field::Value::read(row, next())?,)+ })
            }
        }
    };
}
pub(super) use wide_row;
