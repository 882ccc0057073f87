//! Rules that choose events, and the receivers that they go to.
