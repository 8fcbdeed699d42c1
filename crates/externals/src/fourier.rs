//! The discrete Fourier transform of any length, as a convolution of power-of-two length (Bluestein, 1970).

use std::f64::consts::PI;

use num_complex::Complex64;

use crate::argument::{Arguments, returns};
use crate::{Host, Outcome};

fn turn(angle: f64) -> Complex64 {
    Complex64::new(angle.cos(), angle.sin())
}

/// Cooley and Tukey's radix-2 transform.
fn transform_power_of_two(mut x: Vec<Complex64>) -> Vec<Complex64> {
    let n = x.len();
    for i in 1..n {
        let reversed = i.reverse_bits() >> (usize::BITS - n.trailing_zeros());
        if i < reversed {
            x.swap(i, reversed);
        }
    }
    let twiddles: Vec<Complex64> = (0..n / 2).map(|k| turn(-2.0 * PI * k as f64 / n as f64)).collect();
    for half in (0..n.trailing_zeros()).map(|level| 1 << level) {
        for (even, odd) in x.chunks_mut(2 * half).map(|chunk| chunk.split_at_mut(half)) {
            for ((even, odd), twiddle) in even.iter_mut().zip(odd).zip(twiddles.iter().step_by(n / 2 / half)) {
                (*even, *odd) = (*even + *odd * twiddle, *even - *odd * twiddle);
            }
        }
    }
    x
}

fn transform(samples: &[f64]) -> Vec<Complex64> {
    let n = samples.len();
    let length = (2 * n).next_power_of_two();
    let chirp: Vec<Complex64> = (0..n).map(|k| turn(-PI * (k * k % (2 * n)) as f64 / n as f64)).collect();
    let mut signal: Vec<Complex64> = samples.iter().zip(&chirp).map(|(sample, chirp)| chirp * sample).collect();
    signal.resize(length, Complex64::ZERO);
    let kernel = (0..length).map(|k| chirp.get(k.min(length - k)).map_or(Complex64::ZERO, Complex64::conj)).collect();
    let spectra = transform_power_of_two(signal).into_iter().zip(transform_power_of_two(kernel));
    // The inverse transform is the forward one between two conjugations.
    let convolution = transform_power_of_two(spectra.map(|(signal, kernel)| (signal * kernel).conj()).collect());
    convolution.iter().zip(&chirp).map(|(value, chirp)| value.conj() * chirp / length as f64).collect()
}

/// Amplitudes, divided by their number, and phases. The result is 1 unless the samples are even in number.
pub(crate) fn real_spectrum(_: &mut Host, mut arguments: Arguments) -> Outcome {
    let samples = arguments.numbers(0)?;
    if samples.is_empty() || samples.len() % 2 != 0 {
        return returns(1.0);
    }
    let count = samples.len() / 2 + 1;
    let mut spectrum = transform(samples);
    spectrum.truncate(count);
    // These two are real, and rounding must not choose between the phases π and -π.
    (spectrum[0].im, spectrum[count - 1].im) = (0.0, 0.0);
    arguments.set_numbers(4, spectrum.iter().map(|value| value.re.hypot(value.im) / count as f64).collect())?;
    arguments.set_numbers(5, spectrum.iter().map(|value| value.im.atan2(value.re)).collect())?;
    returns(0.0)
}
