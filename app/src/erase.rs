//! Erasing a view's type at the least cost to the page's size.
//!
//! Leptos's `into_any` keeps a second, asynchronous copy of each view's hydration, for lazy routes.
//! Atlas has none, and those copies would add a sixth to its first load.

use leptos::{
    attr::{Attribute, any_attribute::AnyAttribute},
    prelude::*,
    tachys::{
        hydration::Cursor,
        view::{Position, PositionState},
    },
};

pub trait Erase {
    fn erased(self) -> AnyView;
}

impl<T: RenderHtml> Erase for T {
    #[expect(clippy::disallowed_methods)]
    fn erased(self) -> AnyView {
        Eager(self.into_owned()).into_any()
    }
}

struct Eager<T>(T);

impl<T: Render> Render for Eager<T> {
    type State = T::State;

    fn build(self) -> T::State {
        self.0.build()
    }

    fn rebuild(self, state: &mut T::State) {
        self.0.rebuild(state);
    }
}

impl<T: AddAnyAttr> AddAnyAttr for Eager<T> {
    type Output<A: Attribute> = T::Output<A>;

    fn add_any_attr<A: Attribute>(self, attribute: A) -> T::Output<A> {
        self.0.add_any_attr(attribute)
    }
}

impl<T: RenderHtml + 'static> RenderHtml for Eager<T> {
    type AsyncOutput = T::AsyncOutput;
    type Owned = Self;

    const MIN_LENGTH: usize = T::MIN_LENGTH;
    const EXISTS: bool = T::EXISTS;

    fn dry_resolve(&mut self) {
        self.0.dry_resolve();
    }

    fn resolve(self) -> impl Future<Output = T::AsyncOutput> + Send {
        self.0.resolve()
    }

    fn html_len(&self) -> usize {
        self.0.html_len()
    }

    fn to_html_with_buf(
        self,
        html: &mut String,
        position: &mut Position,
        escape: bool,
        mark_branches: bool,
        attributes: Vec<AnyAttribute>,
    ) {
        self.0.to_html_with_buf(html, position, escape, mark_branches, attributes);
    }

    fn hydrate<const FROM_SERVER: bool>(self, cursor: &Cursor, at: &PositionState) -> T::State {
        self.0.hydrate::<FROM_SERVER>(cursor, at)
    }

    async fn hydrate_async(self, _: &Cursor, _: &PositionState) -> T::State {
        unreachable!("the page is hydrated at once")
    }

    fn into_owned(self) -> Self {
        self
    }
}
