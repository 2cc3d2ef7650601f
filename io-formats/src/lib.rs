//! Kaldi objects and tables, FSTs, lexicons, ARPA, TextGrid and CTM as plain structs.
