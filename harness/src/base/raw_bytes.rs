//! Files that are not UTF-8, as text. Each stray byte is one character at the end of Unicode's private use area.

const FIRST: u32 = 0x10_FE00;

/// The character that stands for a byte.
pub fn character(byte: u8) -> char {
    char::from_u32(FIRST + u32::from(byte)).expect("the private use area holds it")
}

/// The byte that a character stands for, if it stands for one.
pub fn byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST)?.try_into().ok()
}

pub fn to_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().copied().map(character));
    }
    text
}

/// The bytes to save for a file of a layout.
pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_and_utf_8_is_its_own_text() {
        let bytes = b"caf\xe9 \xff\xfe\0 caf\xc3\xa9";
        assert_eq!(to_bytes(&to_text(bytes)), bytes);
        assert_eq!(to_text("café".as_bytes()), "café");
    }
}
