//! Describes a model's variables to its user.

use flowjump_model::{Causality, FlatModel, Variability};

use crate::Value;

/// A variable, parameter or constant of a [`Model`](crate::Model). An array is one of these.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Such as `pipe.wall[2].T`.
    pub name: String,
    /// How it gets its values.
    pub kind: VariableKind,
    /// Empty for a scalar.
    pub dimensions: Vec<usize>,
    /// Its `unit` attribute.
    pub unit: Option<String>,
    /// Its description, which may be empty.
    pub description: String,
    /// As Modelica text: the value of a parameter or a constant, or else the start value.
    pub value: Option<String>,
    /// A result holds it only if it is asked for.
    pub protected: bool,
}

/// How a [`Variable`] gets its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VariableKind {
    /// It is the same in every run.
    Constant,
    /// It is fixed during a run.
    Parameter,
    /// A top-level input, which is set from outside.
    Input,
    /// A top-level output.
    Output,
    /// Any other that the equations determine.
    Variable,
}

impl VariableKind {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Constant => "constant",
            Self::Parameter => "parameter",
            Self::Input => "input",
            Self::Output => "output",
            Self::Variable => "variable",
        }
    }
}

impl Variable {
    pub(crate) fn new(model: &FlatModel, variable: &flowjump_model::Variable) -> Self {
        let kind = match (variable.variability, variable.causality) {
            (Variability::Constant, _) => VariableKind::Constant,
            (Variability::Parameter, _) => VariableKind::Parameter,
            (_, Causality::Input) => VariableKind::Input,
            (_, Causality::Output) => VariableKind::Output,
            (_, Causality::Internal) => VariableKind::Variable,
        };
        let value = variable.binding.as_ref().or(variable.attributes.start.as_ref());
        Self {
            name: variable.name.clone(),
            kind,
            dimensions: variable.dimensions.clone(),
            unit: variable.attributes.unit.as_deref().filter(|unit| !unit.is_empty()).map(str::to_owned),
            description: variable.description.to_string(),
            value: value.map(|value| Value::parse(&model.show(value).to_string()).to_string()),
            protected: variable.protected,
        }
    }
}
