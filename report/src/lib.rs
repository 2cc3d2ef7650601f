//! An HTML report on aligned speech that opens from disk.
