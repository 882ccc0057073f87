//! Ties: contacts, less those of a pair that has met lately. Two friends meet again wherever a
//! border lies, so only ties can show that there is one.

use foldhash::HashSet;

use crate::engine::evidence::Contact;
use crate::engine::parameters::{LEAST_CONTACTS, TIE_CONTACTS};

/// Says of each contact of a group of this `size`, in order, whether it is a tie.
pub fn sieve(size: usize) -> impl FnMut(&Contact) -> bool {
    let period = (TIE_CONTACTS * size).max(LEAST_CONTACTS / 2);
    let (mut pairs, mut seen) = (HashSet::default(), 0);
    move |contact| {
        if seen % period == 0 {
            pairs.clear();
        }
        seen += 1;
        pairs.insert(contact.pair())
    }
}

/// The ties among the contacts of a group of this `size`.
pub fn ties(contacts: &[Contact], size: usize) -> impl Iterator<Item = &Contact> {
    let mut is_tie = sieve(size);
    contacts.iter().filter(move |contact| is_tie(contact))
}
