//! Formats that harmonium does not read. Each is refused by its name, with a way to convert it.

use crate::Problem;

const SPREADSHEET: &str = "save it as .xlsx, or the sheet as \"CSV UTF-8\"";
const UNPACK: &str = "unpack it first; only gzip and zip are unpacked here";

pub const WORKBOOK: Problem = foreign("an .xls, .xlsb or .ods workbook", SPREADSHEET);

const fn foreign(format: &'static str, way_out: &'static str) -> Problem {
    Problem::Foreign { format, way_out }
}

/// Refuses a binary format by its first bytes.
pub fn check_signature(start: &[u8]) -> Result<(), Problem> {
    let begins = |signatures: &[&[u8]]| signatures.iter().any(|bytes| start.starts_with(bytes));
    // A table's first column may be called PAR1 or RIFF, but a table holds no control characters.
    if !start.iter().any(|&byte| byte < b'\t' || (0x0e..0x1a).contains(&byte)) {
        return Ok(());
    }
    Err(match start {
        _ if begins(&[b"MATLAB"]) => foreign(
            "a MATLAB file from before version 7.3",
            "save it with -v7.3, or use scipy.io.loadmat and then numpy.save",
        ),
        _ if begins(&[b"PAR1"]) => foreign("a Parquet file", "use pandas.read_parquet and to_csv"),
        _ if begins(&[b"ARROW1"]) => {
            foreign("a Feather file", "use pandas.read_feather and to_csv")
        }
        [0x80, 2..=5, ..] => {
            foreign("a Python pickle", "load it in Python, and use numpy.save or pandas' to_csv")
        }
        _ if begins(&[b"RDX", b"X\n\0"]) => {
            foreign("an R data file", "load it in R, and use write.csv")
        }
        _ if begins(&[b"SQLite"]) => foreign("an SQLite database", "export the table as CSV"),
        _ if begins(&[b"\xd0\xcf\x11\xe0"]) => WORKBOOK,
        _ if begins(&[b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"]) => {
            foreign("compressed by bzip2, xz, zstd or 7-Zip", UNPACK)
        }
        _ if begins(&[b"II*\0", b"MM\0*", b"GIF8", b"BM"]) || start.get(8..12) == Some(b"WEBP") => {
            foreign("a TIFF, GIF, BMP or WebP image", "convert it to PNG")
        }
        _ => return Ok(()),
    })
}

/// Refuses text that would otherwise be misread as a table.
pub fn check_text(text: &str) -> Result<(), Problem> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['%', '#']));
    let first = lines.next().unwrap_or_default();
    Err(match text {
        _ if text.starts_with("##fileformat=VCF") => {
            foreign("a VCF file", "write a table of genotypes, as `plink --recode A` does")
        }
        _ if text.starts_with("%%MatrixMarket") => {
            foreign("a Matrix Market file", "use scipy.io.mmread and scipy.sparse.save_npz")
        }
        _ if first.get(..9).is_some_and(|word| word.eq_ignore_ascii_case("@relation")) => foreign(
            "an ARFF file",
            "save it as CSV in Weka, or read it with scipy.io.arff.loadarff",
        ),
        _ if ["{\"", "[{", "[[", "{\n", "[\n"].iter().any(|opening| text.starts_with(opening)) => {
            foreign("JSON", "use pandas.read_json and to_csv")
        }
        _ => return Ok(()),
    })
}
