use num_bigint::BigInt;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{Integer, Numeric, Rounding};

/// Of any length, and often at the edge of what fits.
fn random_i128(random: &mut StdRng) -> i128 {
    let edges = [0, 1, -1, i128::MAX, i128::MIN, 10i128.pow(38), 10i128.pow(38) - 1];
    match edges.get(random.random_range(0..40usize)) {
        Some(edge) => *edge,
        None => random.random::<i128>() >> random.random_range(0..128u32),
    }
}

fn random_numeric(random: &mut StdRng) -> Numeric {
    Numeric::new(random_i128(random), random.random_range(0..45))
}

fn sort_key(value: &Numeric) -> Vec<u8> {
    let mut key = Vec::new();
    value.write_sort_key(&mut key);
    key
}

#[test]
fn small_integers_agree_with_big_ones() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let a = Integer::Small(random_i128(&mut random));
        let b = Integer::Small(random_i128(&mut random));
        let big_a = a.to_big().into_owned();
        let big_b = b.to_big().into_owned();
        assert_eq!(&a + &b, Integer::from(&big_a + &big_b));
        assert_eq!(&a - &b, Integer::from(&big_a - &big_b));
        assert_eq!(-&a, Integer::from(-&big_a));
        let product = &a * &b;
        assert_eq!(product, Integer::from(&big_a * &big_b));
        assert_eq!(
            product.digits() as usize,
            product.to_big().to_string().trim_start_matches(['-', '0']).len()
        );
        if !b.is_zero() {
            assert_eq!(a.div_rem(&b), (Integer::from(&big_a / &big_b), Integer::from(&big_a % &big_b)));
            let half_up = (big_a.magnitude() * 2u32 + big_b.magnitude()) / (big_b.magnitude() * 2u32);
            let rounded = BigInt::from_biguint(big_a.sign() * big_b.sign(), half_up);
            assert_eq!(a.divided(&b, Rounding::HalfAwayFromZero), Integer::from(rounded));
        }
    }
}

#[test]
fn padding_beyond_128_bits_changes_no_result() {
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..5000 {
        let a = random_numeric(&mut random);
        let b = random_numeric(&mut random);
        let padded_a = a.round(90).unwrap();
        let padded_b = b.round(95).unwrap();
        assert_eq!(a.checked_add(&b).unwrap(), padded_a.checked_add(&padded_b).unwrap());
        assert_eq!(a.checked_mul(&b).unwrap(), padded_a.checked_mul(&padded_b).unwrap());
        assert_eq!(a.checked_rem(&b).ok(), padded_a.checked_rem(&padded_b).ok());
        assert_eq!(a.round(3).unwrap().to_string(), padded_a.round(3).unwrap().to_string());
        assert_eq!(a.trimmed().to_string(), padded_a.trimmed().to_string());
        assert_eq!(a.to_f64(), padded_a.to_f64());
        assert_eq!(Numeric::parse(&a.to_string()).unwrap(), Numeric::parse(&padded_a.to_string()).unwrap());
        assert_eq!(sort_key(&a), sort_key(&padded_a));
        assert_eq!(sort_key(&a).cmp(&sort_key(&b)), padded_a.cmp(&padded_b));
    }
}

#[test]
fn a_float_has_the_digits_that_formatting_gives() {
    let mut random = StdRng::seed_from_u64(3);
    for _ in 0..20_000 {
        let any = (random.random::<f64>() - 0.5) * 10f64.powi(random.random_range(-8..16));
        // These often lie halfway between two results.
        let eighths = random.random_range(0..1i64 << 48) as f64 / 8.0;
        for value in [any, eighths] {
            let formatted = Numeric::from_float_text(&format!("{value:.14e}"));
            assert_eq!(Numeric::from_f64(value).to_string(), formatted.to_string());
        }
    }
}

#[test]
fn inexact_results_have_the_digits_of_postgresql() {
    let number = |text: &str| Numeric::parse(text).unwrap();
    let results = [
        (number("1").checked_div(&number("30000.0")), "0.000033333333333333333333"),
        (number("0.00002").sqrt(), "0.0044721359549995794"),
        (number("100.0").exp(), "26881171418161354484126255515800135873611118.8"),
        (number("-10.0").exp(), "0.00004539992976248485"),
        (number("0.95").ln(), "-0.051293294387550533"),
        (number("1e10").log(&number("1.0001")), "230270.02203299704"),
        (number("-2.0").power(&number("3")), "-8.0000000000000000"),
        (number("0.01").power(&number("2.5")), "0.000010000000000000000"),
        (number("1.0000000001").power(&number("1e10")), "2.7182818283231311"),
    ];
    for (result, expected) in results {
        assert_eq!(result.unwrap().to_string(), expected);
    }
}
