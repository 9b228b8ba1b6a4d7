//! `numeric`: a weight, a sign and digits of base 10,000.

use bytes::{BufMut, BytesMut};
use kelir_core::arrow::datatypes::i256;

const NEGATIVE: u16 = 0x4000;

/// Appends the number `unscaled` / 10^`scale`.
pub(super) fn write(unscaled: i256, scale: usize, out: &mut BytesMut) {
    let fraction_groups = scale.div_ceil(4);
    let digits =
        unscaled.to_string().trim_start_matches('-').to_owned() + &"0".repeat(4 * fraction_groups - scale);
    let group = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'));
    let groups: Vec<i16> = digits.as_bytes().rchunks(4).rev().map(group).collect();
    out.put_i16(groups.len() as i16);
    out.put_i16(groups.len() as i16 - fraction_groups as i16 - 1);
    out.put_u16(if unscaled.is_negative() { NEGATIVE } else { 0 });
    out.put_u16(scale as u16);
    groups.into_iter().for_each(|group| out.put_i16(group));
}

/// The number times 10^`scale`, or why that is not a whole number that fits.
pub(super) fn read(bytes: &[u8], scale: i8) -> Result<i256, String> {
    let mut words = bytes.chunks_exact(2).map(|pair| i16::from_be_bytes([pair[0], pair[1]]));
    let [_, weight, sign, _] = std::array::from_fn(|_| words.next().unwrap_or_default());
    if sign as u16 & !NEGATIVE != 0 {
        return Err(
            "a decimal cannot hold NaN or infinity; read it through a view that casts it to float8 or text"
                .into(),
        );
    }
    let unfit = || {
        format!(
            "the value does not fit 76 digits with {scale} decimals; read it through a view that rounds it, or casts it to float8 or text"
        )
    };
    let mut total = i256::ZERO;
    for (group, place) in words.zip((i32::MIN..=weight.into()).rev()).filter(|(group, _)| *group != 0) {
        let exponent = 4 * place + i32::from(scale);
        let term = match u32::try_from(exponent) {
            Ok(up) => i256::from(10).checked_pow(up).and_then(|factor| factor.checked_mul(group.into())),
            Err(_) => 10i16
                .checked_pow(exponent.unsigned_abs())
                .filter(|divisor| group % divisor == 0)
                .map(|divisor| (group / divisor).into()),
        };
        total = term.and_then(|term| total.checked_add(term)).ok_or_else(unfit)?;
    }
    Ok(if sign == 0 { total } else { -total })
}
