//! Draws start-up times as bars, in SVG.

use std::fmt::Write;

const COLOURS: [&str; 3] = ["#1a7f37", "#8c959f", "#bf8700"];
const LEFT: f64 = 100.0;
const LONGEST_BAR: f64 = 520.0;
const BAR_HEIGHT: usize = 16;

/// Each row has its own scale, because their times are far apart.
pub fn draw(contenders: [&str; 3], rows: &[(&str, Vec<f64>)]) -> String {
    let (mut shapes, mut top) = (String::new(), 2 * BAR_HEIGHT);
    for (index, (name, colour)) in contenders.into_iter().zip(COLOURS).enumerate() {
        _ = writeln!(shapes, r#"<text x="{}" y="16" fill="{colour}">■ {name}</text>"#, LEFT + 130.0 * index as f64);
    }
    for (name, times) in rows {
        _ = writeln!(shapes, r#"<text x="8" y="{}">{name}</text>"#, top + 2 * BAR_HEIGHT - 4);
        let slowest = times.iter().copied().fold(0.0, f64::max);
        for (time, colour) in times.iter().zip(COLOURS) {
            let (width, height) = (LONGEST_BAR * time / slowest, BAR_HEIGHT - 2);
            _ = writeln!(
                shapes,
                r#"<rect x="{LEFT}" y="{top}" width="{width:.0}" height="{height}" fill="{colour}"/>"#
            );
            _ = writeln!(shapes, r#"<text x="{:.0}" y="{}">{time:.1} ms</text>"#, LEFT + width + 6.0, top + height - 2);
            top += BAR_HEIGHT;
        }
        top += BAR_HEIGHT / 2;
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{top}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{shapes}</svg>
"#
    )
}
