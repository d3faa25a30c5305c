//! Makes a picture one that model APIs take, before it is uploaded.

use atlas_protocol::IMAGE_BYTES;
use js_sys::Promise;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, CanvasRenderingContext2d, File, HtmlCanvasElement, ImageBitmap};

/// A picture's longest side, in pixels. Models see no more than about this, and some refuse more
/// once a session has many pictures.
const SIDE: u32 = 2000;

/// The name and content to upload. They are the file's own if it fits already, or if the browser
/// cannot read it as a picture.
pub async fn fit(file: File) -> (String, Blob) {
    let name = file.name();
    match redraw(&file).await.ok().flatten() {
        Some((blob, ending)) => {
            let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
            (format!("{stem}.{ending}"), blob)
        }
        None => (name, file.into()),
    }
}

async fn redraw(file: &File) -> Result<Option<(Blob, &'static str)>, JsValue> {
    let fits = |blob: &Blob| blob.size() as u64 <= IMAGE_BYTES;
    // A GIF would lose its motion, and an SVG its source.
    let (taken, photographic) = match file.type_().strip_prefix("image/") {
        Some("jpeg") => (true, true),
        Some("png" | "webp") => (true, false),
        Some("heic" | "heif" | "avif") => (false, true),
        Some("bmp" | "tiff") => (false, false),
        _ => return Ok(None),
    };
    // The bitmap is upright, whichever way the camera was held.
    let picture = JsFuture::from(window().create_image_bitmap_with_blob(file)?).await?;
    let picture: ImageBitmap = picture.unchecked_into();
    let longest = picture.width().max(picture.height());
    if taken && longest <= SIDE && fits(file) {
        return Ok(None);
    }
    let canvas: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
    let scaled = |side: u32| (side * SIDE / longest.max(SIDE)).max(1);
    canvas.set_width(scaled(picture.width()));
    canvas.set_height(scaled(picture.height()));
    let (width, height) = (canvas.width().into(), canvas.height().into());
    let context: CanvasRenderingContext2d =
        canvas.get_context("2d")?.ok_or(JsValue::NULL)?.unchecked_into();
    js_sys::Reflect::set(&context, &"imageSmoothingQuality".into(), &"high".into())?;
    context.draw_image_with_image_bitmap_and_dw_and_dh(&picture, 0.0, 0.0, width, height)?;
    picture.close();
    if !photographic && let Some(sharp) = Some(encode(&canvas, "image/png").await?).filter(fits) {
        return Ok(Some((sharp, "png")));
    }
    // JPEG would make what is transparent black.
    context.set_global_composite_operation("destination-over")?;
    context.set_fill_style_str("white");
    context.fill_rect(0.0, 0.0, width, height);
    Ok(Some((encode(&canvas, "image/jpeg").await?, "jpg")))
}

async fn encode(canvas: &HtmlCanvasElement, kind: &str) -> Result<Blob, JsValue> {
    let mut started = Ok(());
    let encoded = Promise::new(&mut |resolve, _| {
        started = canvas.to_blob_with_type_and_encoder_options(&resolve, kind, &0.85.into());
    });
    started?;
    JsFuture::from(encoded).await?.dyn_into()
}
