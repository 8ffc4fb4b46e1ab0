//! Many Gibbs sweeps of an RBM in one call.
//!
//! The portable twins of these are in the models crate, since they work for any type of unit. Both
//! follow one path of distributions: a layer's input is β times its real input plus 1 − β times a
//! constant *base*.

use burn::tensor::Tensor;

use crate::Stream;

/// How a layer's states are drawn, for the layers that a [`Sweeper`] can work with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Draw {
    /// Each unit is 1, and not 0, with the logistic function of its input plus this bias.
    Coins(Tensor<1>),
}

/// An RBM, as a [`Sweeper`] needs it. Each pair is for the visible layer and the hidden one.
#[derive(Clone, Debug)]
pub struct SweptModel {
    /// Shape `[visible, hidden]`.
    pub weight: Tensor<2>,
    /// How the states are drawn.
    pub draws: [Draw; 2],
    /// The inputs at β = 0.
    pub bases: [Tensor<1>; 2],
}

/// The steps that chains take.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    /// The number of steps, which is at least 1.
    pub steps: usize,
    /// The β of each, counting from 0.
    pub beta: &'a (dyn Fn(usize) -> f32 + Sync),
    /// The source of all their random numbers.
    pub stream: Stream,
}

impl Route<'_> {
    /// So many steps at β = 1.
    pub fn level(steps: usize, stream: Stream) -> Self {
        Self { steps, beta: &|_| 1.0, stream }
    }
}

/// Where parallel tempering has left its chains.
#[derive(Clone, Debug)]
pub struct Tempered {
    /// The last visible states of the top rung.
    pub visible: Tensor<2>,
    /// The next hidden states of all rungs.
    pub hidden: Tensor<2>,
    /// For each row, as columns: the swaps made with the rung below, and those proposed.
    pub swaps: [Tensor<2>; 2],
}

/// Runs chains, one in each row, from their hidden states. A method that returns `None` leaves its
/// work to the portable twin.
pub trait Sweeper: Send + Sync {
    /// The weights of the model for which the chains are exact. They may have been rounded.
    fn weight(&self) -> Tensor<2>;

    /// The visible states at the end of a route. Its first step draws only those, and each later
    /// one draws the hidden states first.
    ///
    /// If it `weighs`, it also sums for each chain how much the unnormalised log-probability of its
    /// visible state rises with each change of β. Otherwise those sums are zero.
    fn walk(&self, hidden: Tensor<2>, route: Route<'_>, weighs: bool) -> (Tensor<2>, Vec<f64>);

    /// Parallel tempering, for rows that go rung by rung. Each rung has its own factor on β. A step
    /// draws the visible states, offers swaps to the even or the odd pairs of rungs, and draws the
    /// hidden states.
    fn temper(&self, _hidden: Tensor<2>, _rungs: &[f32], _route: Route<'_>) -> Option<Tempered> {
        None
    }

    /// The mean of each visible unit's probability, over all but the `discarded` steps of a route
    /// at β = 1. Only the units where `free` is 1 are drawn. The others give the hidden units
    /// `input`.
    fn clamp(
        &self,
        _hidden: Tensor<2>,
        _free_and_input: [Tensor<2>; 2],
        _route: Route<'_>,
        _discarded: usize,
    ) -> Option<Tensor<2>> {
        None
    }
}

impl SweptModel {
    /// The fast way to run so many chains, if this backend has one for these weights.
    pub fn sweeper(self, chains: usize) -> Option<Box<dyn Sweeper>> {
        let [Draw::Coins(visible), Draw::Coins(hidden)] = self.draws;
        let (weight, biases, bases) = (self.weight, [visible, hidden], self.bases);
        for vectors in [&biases, &bases] {
            let lengths = vectors.each_ref().map(|vector| vector.dims()[0]);
            assert_eq!(lengths, weight.dims(), "a bias and a base for each unit");
        }
        if chains == 0 {
            return None;
        }
        crate::fast_paths!(
            (&weight, &(&biases[..], &bases[..])),
            sweeper(weight, biases, bases, chains)
        );
        None
    }
}
