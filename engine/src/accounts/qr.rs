//! A QR code, drawn for a page or for a terminal.

use std::ops::Range;

use atlas_model::Result;
use atlas_protocol::{Error, Html, html};
use qrcodegen::{QrCode, QrCodeEcc};

/// The blank margin that scanners need, in modules.
const MARGIN: i32 = 4;

/// A QR code. It is black on white whatever the theme, since not every scanner reads the inverse.
pub struct Qr(QrCode);

impl Qr {
    pub fn of(link: &str) -> Result<Self> {
        let too_long = |_| Error::bad_request("Atlas's address is too long for a QR code.");
        QrCode::encode_text(link, QrCodeEcc::Low).map(Self).map_err(too_long)
    }

    fn span(&self) -> Range<i32> {
        -MARGIN..self.0.size() + MARGIN
    }

    pub fn svg(&self) -> Html {
        let modules = self.span().flat_map(|y| self.span().map(move |x| (x, y)));
        let path: String = (modules.filter(|&(x, y)| self.0.get_module(x, y)))
            .map(|(x, y)| format!("M{} {}h1v1h-1z", x + MARGIN, y + MARGIN))
            .collect();
        let size = self.span().len();
        html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (size) " " (size) }
                shape-rendering="crispEdges" {
                (html! { path fill="#fff" d={ "M0 0h" (size) "v" (size) "H0z" }; }.self_closed())
                (html! { path d=(path); }.self_closed())
            }
        }
    }

    /// The code for a terminal, with two rows of modules to a line.
    pub fn text(&self) -> String {
        let line = |y| {
            let cell = |x| match (self.0.get_module(x, y), self.0.get_module(x, y + 1)) {
                (true, true) => '█',
                (true, false) => '▀',
                (false, true) => '▄',
                (false, false) => ' ',
            };
            format!("\x1b[38;5;16;48;5;231m{}\x1b[0m\n", self.span().map(cell).collect::<String>())
        };
        self.span().step_by(2).map(line).collect()
    }
}
