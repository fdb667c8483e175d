//! The answers to a batch, which leave together as one array.

use rmcp::model::RequestId;

use crate::mcp::wire::array_of;

/// The batches that still wait for an answer.
#[derive(Default)]
pub(super) struct Batches(Vec<Batch>);

struct Batch {
    awaited: Vec<RequestId>,
    answers: Vec<Vec<u8>>,
}

impl Batches {
    /// Gives the line to write, if there is nothing to wait for.
    pub(super) fn open(
        &mut self,
        awaited: Vec<RequestId>,
        answers: Vec<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        self.0.push(Batch { awaited, answers });
        self.close(self.0.len() - 1)
    }

    /// Takes a request's answer, which a cancelled one lacks, and gives the line to write: the
    /// answer itself if no batch waits for it, or the batch that it completes.
    pub(super) fn settle(&mut self, id: &RequestId, answer: Option<Vec<u8>>) -> Option<Vec<u8>> {
        for (index, batch) in self.0.iter_mut().enumerate() {
            if let Some(at) = batch.awaited.iter().position(|awaited| awaited == id) {
                batch.awaited.swap_remove(at);
                batch.answers.extend(answer);
                return self.close(index);
            }
        }
        answer
    }

    fn close(&mut self, index: usize) -> Option<Vec<u8>> {
        let answers = self.0[index].awaited.is_empty().then(|| self.0.remove(index).answers)?;
        (!answers.is_empty()).then(|| array_of(&answers))
    }
}
