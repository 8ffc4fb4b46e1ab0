//! Tensors by name, in ordinary memory: what a model or a trainer is saved as.

use std::collections::BTreeMap;

use burn::{
    module::{ModuleMapper, ModuleVisitor, Param},
    prelude::*,
};

use crate::ModelError;

/// Named tensors. A module's parameter is named by its fields, so `visible.bias` is `visible_bias`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tensors(pub BTreeMap<String, TensorData>);

impl Tensors {
    /// A module's parameters.
    pub fn of(module: &impl Module) -> Self {
        let mut walk = Walk { path: Vec::new(), tensors: Self::default(), error: None };
        module.visit(&mut walk);
        walk.tensors
    }

    /// The module with each parameter replaced by the tensor of its name, which must have its
    /// shape.
    pub fn fill<M: Module>(&self, module: M) -> Result<M, ModelError> {
        let mut walk = Walk { path: Vec::new(), tensors: self, error: None };
        let module = module.map(&mut walk);
        walk.error.map_or(Ok(module), Err)
    }

    /// Adds a tensor.
    pub fn insert<const D: usize>(&mut self, name: impl Into<String>, tensor: Tensor<D>) {
        self.0.insert(name.into(), tensor.into_data());
    }

    /// A tensor's values, if it has this shape. Check the largest before building a module to fill,
    /// so that a damaged file cannot ask for more memory than it holds.
    pub fn require(&self, name: &str, shape: &[usize]) -> Result<&TensorData, ModelError> {
        let data = self.0.get(name).ok_or_else(|| ModelError::AbsentTensor(name.into()))?;
        if data.shape()[..] == *shape && !shape.contains(&0) {
            return Ok(data);
        }
        Err(ModelError::TensorShape {
            name: name.into(),
            expected: shape.into(),
            found: data.shape().to_vec(),
        })
    }

    /// The tensor of this name, with the shape and on the device of `like`.
    pub fn get<const D: usize>(
        &self,
        name: &str,
        like: &Tensor<D>,
    ) -> Result<Tensor<D>, ModelError> {
        Ok(Tensor::from_floats(self.require(name, &like.dims())?.clone(), &like.device()))
    }

    /// Adds `other`'s tensors, with `prefix` before their names.
    pub fn nest(&mut self, prefix: &str, other: Self) {
        self.0.extend(other.0.into_iter().map(|(name, data)| (format!("{prefix}{name}"), data)));
    }

    /// The tensors whose names start with `prefix`, without it.
    pub fn within(&self, prefix: &str) -> Self {
        let strip = |(name, data): (&String, &TensorData)| {
            Some((name.strip_prefix(prefix)?.to_owned(), data.clone()))
        };
        Self(self.0.iter().filter_map(strip).collect())
    }
}

/// A walk over a module's parameters that knows the name of each.
struct Walk<T> {
    path: Vec<String>,
    tensors: T,
    error: Option<ModelError>,
}

impl ModuleVisitor for Walk<Tensors> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.tensors.insert(self.path.join("_"), param.val());
    }
}

impl ModuleMapper for Walk<&Tensors> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        param.map(|old| {
            self.tensors.get(&self.path.join("_"), &old).unwrap_or_else(|error| {
                self.error.get_or_insert(error);
                old
            })
        })
    }
}

/// Replaces each parameter of a module by `update(its position, its values as a vector)`.
pub(crate) fn update_parameters<M: Module>(
    module: M,
    update: impl FnMut(usize, Tensor<1>) -> Tensor<1>,
) -> M {
    struct Updater<F>(usize, F);

    impl<F: FnMut(usize, Tensor<1>) -> Tensor<1>> ModuleMapper for Updater<F> {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            self.0 += 1;
            param.map(|tensor| {
                let shape = tensor.dims();
                self.1(self.0 - 1, tensor.flatten(0, D - 1)).reshape(shape)
            })
        }
    }
    module.map(&mut Updater(0, update))
}

/// Each parameter of a module as a vector, in the order of its fields.
pub(crate) fn parameters(module: &impl Module) -> Vec<Tensor<1>> {
    let mut all = Vec::new();
    update_parameters(module.clone(), |_, values| {
        all.push(values.clone());
        values
    });
    all
}
