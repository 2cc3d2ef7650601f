//! What the caller knows about a text table.

/// What is known about a text table. Whatever is not is found from the text.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
    /// The ASCII character between cells; a space stands for any run of blanks.
    pub separator: Option<u8>,
    /// Whether the table's first row names the columns.
    pub header: Option<bool>,
    /// Lines at the top that are no part of the table.
    pub skip_lines: usize,
    /// `1,234` is a little over one, whatever the separator.
    pub decimal_comma: bool,
    /// An empty row between two others is a row of missing cells. Otherwise it is left out.
    pub keep_empty_rows: bool,
    /// Names that show a row of words to be the header.
    pub known_names: Vec<String>,
    /// Words that show a row of words to be data.
    pub known_words: Vec<String>,
}
