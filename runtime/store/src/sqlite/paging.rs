use rusqlite::{Row, Rows};
use tenuto_protocol::limits;

use super::failure::Attempt;
use crate::{Page, Paged};

/// Reads rows until the page is full, by count or by size. A row's first column is its position, and `read` gives
/// its item and its size in bytes.
pub(super) fn collect_page<T>(
    mut rows: Rows,
    page: Page,
    mut read: impl FnMut(&Row) -> Attempt<(T, usize)>,
) -> Attempt<Paged<T>> {
    let (mut items, mut bytes, mut position) = (Vec::new(), 0, None);
    while let Some(row) = rows.next()? {
        if items.len() >= page.limit || bytes >= limits::PAGE_BYTES {
            return Ok(Paged { items, next: position });
        }
        let (item, size) = read(row)?;
        items.push(item);
        bytes += size;
        position = Some(row.get(0)?);
    }
    Ok(Paged { items, next: None })
}

/// The exclusive bound of a page that goes up.
pub(super) fn first_position(page: Page) -> i64 {
    page.from.map_or(0, |from| from.try_into().unwrap_or(i64::MAX))
}

/// The exclusive bound of a page that goes down.
pub(super) fn last_position(page: Page) -> i64 {
    page.from.and_then(|from| from.try_into().ok()).unwrap_or(i64::MAX)
}
