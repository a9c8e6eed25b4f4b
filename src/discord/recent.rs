//! A map that forgets what has not been used for a while.

use std::hash::Hash;

use hashlink::LruCache;

/// Holds the last `N` entries used.
pub struct Recent<K, V, const N: usize>(LruCache<K, V>);

impl<K: Eq + Hash, V: Default, const N: usize> Recent<K, V, N> {
    /// Does not count as a use.
    pub fn peek(&self, key: &K) -> Option<&V> {
        self.0.peek(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter()
    }

    pub fn entry(&mut self, key: K) -> &mut V {
        if self.0.get_mut(&key).is_none() && self.0.len() == N {
            self.0.remove_lru();
        }
        self.0.entry(key).or_insert_with(V::default)
    }
}

impl<K: Eq + Hash, V, const N: usize> Default for Recent<K, V, N> {
    fn default() -> Self {
        Self(LruCache::new(N))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_stays_and_the_rest_goes() {
        let mut recent = Recent::<u32, u32, 4>::default();
        for key in 1..=100 {
            *recent.entry(key) = key;
            *recent.entry(0) += 1;
        }
        assert_eq!((recent.peek(&0), recent.peek(&100), recent.peek(&1)), (Some(&100), Some(&100), None));
        assert_eq!(recent.0.len(), 4);
    }
}
