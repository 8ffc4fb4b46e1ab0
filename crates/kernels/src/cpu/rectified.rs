//! The double ReLU, a vector of units at a time.

use burn::tensor::Tensor;

use super::{Buffer, elementwise::edit};
use crate::{Query, Stream, rectified::Unit};

pub fn rectified(query: Query, input: Tensor<2>, parameters: Vec<Tensor<1>>) -> Tensor<2> {
    /// A row's last few values cost as much one by one as a whole vector each, so they are padded.
    const LANES: usize = 16;
    let width = input.dims()[1];
    let parameters: [Vec<f32>; 6] = std::array::from_fn(|which| {
        [Buffer::new(parameters[which].clone()).values(), &[1.0; LANES]].concat()
    });
    // Each query gets a loop of its own, in which what it does not need is left out.
    macro_rules! answer {
        ($query:expr, $streams:expr) => {{
            let streams: [Stream; 2] = $streams;
            edit(
                input,
                #[inline(always)]
                |[row, column], values| {
                    for (values, start) in values.chunks_mut(LANES).zip((column..).step_by(LANES)) {
                        let [a, b, c, d, e, f]: [[f32; LANES]; 6] =
                            parameters.each_ref().map(|all| all[start..].as_chunks().0[0]);
                        let (mut lanes, first, streams) =
                            ([0.0; LANES], (row * width + start) as u32, streams);
                        lanes[..values.len()].copy_from_slice(values);
                        for (at, lane) in lanes.iter_mut().enumerate() {
                            let element = first.wrapping_add(at as u32);
                            *lane = Unit::new(*lane, [a[at], b[at], c[at], d[at], e[at], f[at]])
                                .answer(
                                    $query,
                                    #[inline(always)]
                                    |_| [streams[0].uniform(element), streams[1].uniform(element)],
                                );
                        }
                        values.copy_from_slice(&lanes[..values.len()]);
                    }
                },
            )
        }};
    }
    let unused = [Stream::new(0); 2];
    match query {
        Query::LogNormalizer => answer!(Query::LogNormalizer, unused),
        Query::Mean => answer!(Query::Mean, unused),
        Query::Variance => answer!(Query::Variance, unused),
        Query::Positive => answer!(Query::Positive, unused),
        Query::Size => answer!(Query::Size, unused),
        Query::Tilt => answer!(Query::Tilt, unused),
        Query::Sample(stream) => answer!(Query::Sample(stream), [stream.at(0), stream.at(1)]),
    }
}
