//! `inet`: an IPv4 or IPv6 address, with the length of its network's mask.

use std::net::{IpAddr, Ipv4Addr};

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};
use datafusion_common::Result;

use crate::Type;
use crate::declare::{Argument, Function, Output, function};
use crate::error::invalid_text;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("<<", |left: Inet, right: Inet| -> bool {
            Ok(right.contains(left) && left.mask > right.mask)
        }),
        function!("<<=", |left: Inet, right: Inet| -> bool { Ok(right.contains(left)) }),
        function!(">>", |left: Inet, right: Inet| -> bool {
            Ok(left.contains(right) && right.mask > left.mask)
        }),
        function!(">>=", |left: Inet, right: Inet| -> bool { Ok(left.contains(right)) }),
        function!("&&", |left: Inet, right: Inet| -> bool {
            Ok(left.contains(right) || right.contains(left))
        }),
        function!("host", |address: Inet| -> String { Ok(address.host()) }),
        function!("masklen", |address: Inet| -> i32 { Ok(i32::from(address.mask)) }),
        function!("family", |address: Inet| -> i32 { Ok(i32::from(address.family())) }),
    ]
}

pub(super) fn casts() -> Vec<Function> {
    vec![
        function!("inet", |text: &str| -> Inet { Inet::parse(text) }),
        function!("text", |address: Inet| -> String { Ok(address.with_mask()) }),
    ]
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Inet {
    address: IpAddr,
    /// How many leading bits name the network.
    mask: u8,
}

impl Inet {
    pub fn parse(text: &str) -> Result<Self> {
        let (address, mask) = match text.split_once('/') {
            Some((address, mask)) => (address, Some(mask)),
            None => (text, None),
        };
        let parsed = if address.contains(':') { parse_v6(address, mask) } else { parse_v4(address, mask) };
        parsed.filter(|inet| inet.mask <= inet.width()).ok_or_else(|| invalid_text("inet", text))
    }

    /// Addresses are ordered by family, network, length of the mask, and host.
    pub fn write_sort_key(self, key: &mut Vec<u8>) {
        key.push(self.family());
        key.extend_from_slice(&self.prefix(self.mask).to_be_bytes());
        key.push(self.mask);
        key.extend_from_slice(&self.bits().to_be_bytes());
    }

    fn family(self) -> u8 {
        if self.address.is_ipv4() { 4 } else { 6 }
    }

    fn width(self) -> u8 {
        if self.address.is_ipv4() { 32 } else { 128 }
    }

    /// The address, starting at the highest bit.
    fn bits(self) -> u128 {
        match self.address {
            IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
            IpAddr::V6(address) => address.to_bits(),
        }
    }

    /// [`Inet::bits`] with all but the first `length` cleared.
    fn prefix(self, length: u8) -> u128 {
        self.bits() & !u128::MAX.checked_shr(u32::from(length)).unwrap_or(0)
    }

    /// Whether the network of `other` is this one or a part of it.
    fn contains(self, other: Self) -> bool {
        self.family() == other.family()
            && self.mask <= other.mask
            && self.prefix(self.mask) == other.prefix(self.mask)
    }

    fn host(self) -> String {
        match self.address {
            // PostgreSQL shows an IPv4-compatible address with dots, and Rust does not.
            IpAddr::V6(address) if (0x1_0000..=0xffff_ffff).contains(&address.to_bits()) => {
                format!("::{}", Ipv4Addr::from_bits(address.to_bits() as u32))
            }
            address => address.to_string(),
        }
    }

    fn with_mask(self) -> String {
        format!("{}/{}", self.host(), self.mask)
    }
}

/// Unlike `str::parse`, takes no sign.
fn parse_byte(digits: &str) -> Option<u8> {
    if digits.starts_with('+') { None } else { digits.parse().ok() }
}

/// Octets may have leading zeros, and those past the mask may be left out, as in `10/8`.
fn parse_v4(address: &str, mask: Option<&str>) -> Option<Inet> {
    let mask = mask.map_or(Some(32), parse_byte)?;
    let mut octets = [0_u8; 4];
    let mut count = 0;
    for (position, digits) in address.strip_suffix('.').unwrap_or(address).split('.').enumerate() {
        *octets.get_mut(position)? = parse_byte(digits)?;
        count = position + 1;
    }
    (usize::from(mask / 8) <= count).then_some(Inet { address: IpAddr::from(octets), mask })
}

fn parse_v6(address: &str, mask: Option<&str>) -> Option<Inet> {
    if mask.is_some_and(|digits| digits.len() > 1 && digits.starts_with('0')) {
        return None;
    }
    Some(Inet { address: IpAddr::V6(address.parse().ok()?), mask: mask.map_or(Some(128), parse_byte)? })
}

impl<'a> Argument<'a> for Inet {
    type Column = &'a StringArray;

    fn sql_type() -> Type {
        Type::Inet
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        values.as_string()
    }

    fn read(column: &Self::Column, row: usize) -> Result<Self> {
        Self::parse(column.value(row))
    }
}

impl Output for Inet {
    type Builder = StringBuilder;

    fn sql_type() -> Type {
        Type::Inet
    }

    fn builder(returns: &Type, rows: usize) -> Self::Builder {
        <String as Output>::builder(returns, rows)
    }

    fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
        let text = if self.mask == self.width() { self.host() } else { self.with_mask() };
        text.append_to(builder)
    }

    fn append_null_to(builder: &mut Self::Builder) {
        builder.append_null();
    }

    fn finish(builder: Self::Builder) -> Result<ArrayRef> {
        <String as Output>::finish(builder)
    }
}
