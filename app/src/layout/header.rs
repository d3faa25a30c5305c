//! The bar over the main pane: what is open, the state of the connection, and the ways elsewhere.

use leptos::prelude::*;

use crate::{
    erase::Erase,
    feed::Connection,
    list::{self, attention::Attention},
    page::Page,
    palette, pane,
    widgets::{Icon, icon_button, menu_button},
};

pub fn view(page: Page) -> AnyView {
    let place = move || {
        page.with_status(|status| {
            let shelf = if status.archived { "Archived · " } else { "" };
            format!("{shelf}{} · {} · {}", status.agent, page.folder_label(status), status.host)
        })
    };
    let connection = move || match page.feed.connection.get() {
        Connection::Opening => ("connection", "Connecting…"),
        Connection::Live => ("connection live", "Connected"),
        Connection::Lost => ("connection lost", "Reconnecting…"),
    };
    let badge = move || match page.attention() {
        Attention { count: 0, .. } => None,
        Attention { count, asking } => {
            let class = if asking { "count asking" } else { "count" };
            Some(view! { <b class=class aria-hidden="true">{count.to_string()}</b> })
        }
    };
    let any_open = Memo::new(move |_| page.conversation().is_some());
    let actions = move || {
        let open = move |anchor| page.lazy.run(move |it| (it.header_menu)(page, &anchor));
        any_open.get().then(|| {
            (
                icon_button(Icon::RIGHT_PANE, "Side pane", move || {
                    page.lazy.run(move |_| pane::toggle(page))
                }),
                menu_button(Icon::MORE, list::HEADER_MENU, open),
            )
        })
    };
    view! {
        <header class="bar">
            <div class="opener">
                {icon_button(Icon::LEFT_PANE, "Show conversations", move || page.show_list(true))}
                {badge}
            </div>
            <div class="heading">
                <h1>{move || page.title()}</h1>
                <p title=move || page.with_status(|status| status.cwd.clone())>{place}</p>
            </div>
            <div class=move || connection().0 role="status" aria-label="Connection" title=move || connection().1>
                <span>{move || connection().1}</span>
            </div>
            {icon_button(Icon::SEARCH, palette::NAME, move || page.lazy.run(move |it| (it.open_palette)(page)))}
            {actions}
        </header>
    }
    .erased()
}
