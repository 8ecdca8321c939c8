//! A replica's disk, in memory. The property tests use it too.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::rc::Rc;

use zonemesh_core::replica::{Disk, Fault, ReplicaMeta, Rows, Value, Write};
use zonemesh_core::stored::StoreId;

#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub store: Option<StoreId>,
    pub rows: BTreeMap<String, Value>,
    pub incoming: BTreeMap<String, Value>,
    pub log: BTreeMap<u64, Value>,
    pub meta: Option<Value>,
}

/// What a replica has done to its disk in one step, which happens whole or not at all.
#[derive(Debug, Clone)]
pub enum Step {
    Write { writes: Vec<Write>, sync: bool },
    Clear,
}

impl Contents {
    /// `None` if there is none, or it is damaged.
    pub fn meta(&self) -> Option<ReplicaMeta> {
        ReplicaMeta::read::<()>(self.meta.clone()?).ok()
    }

    pub fn take(&mut self, step: Step) {
        match step {
            Step::Clear => *self = Self::default(),
            Step::Write { writes, .. } => writes.into_iter().for_each(|write| self.write(write)),
        }
    }

    fn write(&mut self, write: Write) {
        match write {
            Write::Meta(meta) => self.meta = Some(meta),
            Write::Entry(index, entry) => drop(self.log.insert(index, entry)),
            Write::TrimLog { first, last } => self.log.retain(|at, _| (first..=last).contains(at)),
            Write::Apply(_, changes) => {
                for (key, value) in changes {
                    self.rows.remove(&key);
                    self.rows.extend(value.map(|value| (key, value)));
                }
            }
            Write::ClearIncoming => self.incoming.clear(),
            Write::Incoming(rows) => self.incoming.extend(rows),
            Write::Rename(store) => self.store = Some(store),
            Write::Install(store) => {
                (self.store, self.rows) = (Some(store), std::mem::take(&mut self.incoming));
            }
        }
    }
}

/// The disk as a process sees it, and the steps that its driver has yet to look at.
#[derive(Debug, Clone, Default)]
pub struct MemoryDisk {
    pub contents: Rc<RefCell<Contents>>,
    pub steps: Rc<RefCell<Vec<Step>>>,
}

impl MemoryDisk {
    fn take(&self, step: Step) {
        self.contents.borrow_mut().take(step.clone());
        self.steps.borrow_mut().push(step);
    }
}

type Outcome<T = ()> = Result<T, Fault<Infallible>>;

impl Rows for MemoryDisk {
    type Error = Infallible;

    fn row(&self, key: &str) -> Outcome<Option<Value>> {
        Ok(self.contents.borrow().rows.get(key).cloned())
    }

    fn scan(
        &self,
        prefix: &str,
        after: &str,
        take: &mut dyn FnMut(String, Value) -> bool,
    ) -> Outcome {
        let contents = self.contents.borrow();
        let rows = contents.rows.range(prefix.max(after).to_owned()..);
        let rows = rows.skip_while(|(key, _)| *key == after);
        let mut rows = rows.take_while(|(key, _)| key.starts_with(prefix));
        rows.all(|(key, value)| take(key.clone(), value.clone()));
        Ok(())
    }
}

impl Disk for MemoryDisk {
    fn store(&self) -> Option<StoreId> {
        self.contents.borrow().store
    }

    fn meta(&self) -> Outcome<Option<Value>> {
        Ok(self.contents.borrow().meta.clone())
    }

    fn entry(&self, index: u64) -> Outcome<Option<Value>> {
        Ok(self.contents.borrow().log.get(&index).cloned())
    }

    fn write(&self, writes: Vec<Write>, sync: bool) -> Outcome {
        self.take(Step::Write { writes, sync });
        Ok(())
    }

    fn clear(&self, _: bool) -> Outcome<Option<String>> {
        self.take(Step::Clear);
        Ok(None)
    }
}
