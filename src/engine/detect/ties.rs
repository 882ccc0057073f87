//! Ties: contacts, less those of a pair that has met lately. Two friends meet again wherever a
//! border lies, so only ties can show that there is one.

use foldhash::HashSet;

use crate::engine::evidence::Contact;
use crate::engine::parameters::{LEAST_CONTACTS, TIE_CONTACTS};

/// The ties among the contacts of a group of this `size`, which must be in order.
pub fn ties(contacts: &[Contact], size: usize) -> impl Iterator<Item = &Contact> {
    let (mut pairs, period) = (HashSet::default(), (TIE_CONTACTS * size).max(LEAST_CONTACTS / 2));
    let is_tie = move |&(index, contact): &(usize, &Contact)| {
        if index % period == 0 {
            pairs.clear();
        }
        pairs.insert(contact.pair())
    };
    contacts.iter().enumerate().filter(is_tie).map(|(_, contact)| contact)
}
