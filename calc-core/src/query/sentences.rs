//! Cutting text into sentences, so that a quotation can be short and still whole.

/// Each sentence or line, trimmed, in order.
pub(super) fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (place, c) in text.char_indices() {
        let end = place + c.len_utf8();
        let is_end = match c {
            '\n' | '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                let last_word = text[start..place].rsplit(' ').next().unwrap_or_default();
                let is_list_number = text[start..place].trim().parse::<u8>().is_ok();
                text[end..].starts_with(' ')
                    && !is_list_number
                    && !["e.g", "i.e", "vs"].contains(&last_word)
            }
            _ => false,
        };
        if is_end {
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences.push(text[start..].trim());
    sentences.retain(|sentence| sentence.contains(char::is_alphanumeric));
    sentences
}
