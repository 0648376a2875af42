//! Writes a graph as text.

use crate::ir::{ENTRY, Graph, Op, Value};
use std::fmt::{self, Display, Formatter};

impl Graph {
    fn name(&self, value: Value) -> String {
        match self[value].op {
            Op::Number(bits) => format!("#{bits}"),
            Op::Object(object) => format!("@{}", object.id.0),
            _ => format!("v{}", value.0),
        }
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let reached = self.blocks.iter().enumerate();
        let reached = reached.filter(|(index, block)| *index == ENTRY.index() || !block.predecessors.is_empty());
        for (index, block) in reached {
            let [from, to] = [&block.predecessors, &block.successors]
                .map(|blocks| blocks.iter().map(|block| block.0).collect::<Vec<_>>());
            writeln!(out, "block {index} from {from:?} to {to:?}, frequency {:.3}", block.frequency)?;
            for &value in block.phis.iter().chain(&block.nodes) {
                let node = &self[value];
                let inputs: Vec<_> = node.inputs.iter().map(|&input| self.name(input)).collect();
                write!(out, "  v{} {} = {:?} {}", value.0, node.kind.java_name(), node.op, inputs.join(" "))?;
                if node.displacement != 0 {
                    write!(out, " {:+}", node.displacement)?;
                }
                for exit in node.exit.into_iter().chain(node.null_exit) {
                    let mut values = Vec::new();
                    self.for_each_exit_value(exit, |value| values.push(self.name(value)));
                    write!(out, " [bci {}: {}]", self[self[exit].state].bci, values.join(" "))?;
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }
}
