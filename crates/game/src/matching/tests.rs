use proptest::prelude::*;

use super::*;

const NONE: [[usize; 0]; 0] = [];

fn rules(min: usize, max: usize) -> MatchRules {
    MatchRules { min, max, wait: Duration::from_secs(5), rating_spread: 100, rating_growth: 50 }
}

fn at(second: usize) -> Moment {
    Moment(Duration::from_secs(second as u64))
}

/// Party N has these players and this rating, and joins in second N.
fn pool(parties: impl IntoIterator<Item = (usize, Option<f64>)>) -> Pool<usize> {
    let mut pool = Pool::default();
    for (key, (size, rating)) in parties.into_iter().enumerate() {
        pool.add(Party::new(key, size, rating, at(key), Duration::ZERO));
    }
    pool
}

fn of_sizes(sizes: &[usize]) -> Pool<usize> {
    pool(sizes.iter().map(|size| (*size, None)))
}

fn matches(pool: &mut Pool<usize>, rules: MatchRules, second: usize) -> Vec<Vec<usize>> {
    let keys = |parties: Vec<Party<usize>>| parties.into_iter().map(|party| party.key).collect();
    pool.round(&rules, at(second)).matches.into_iter().map(keys).collect()
}

#[test]
fn the_longest_waiting_play_first() {
    assert_eq!(matches(&mut of_sizes(&[1; 5]), rules(2, 2), 4), [[0, 1], [2, 3]]);
}

#[test]
fn the_wait_for_a_full_match_counts_from_when_enough_were_there() {
    let mut pool = of_sizes(&[1, 1, 1]);
    assert_eq!(pool.round(&rules(2, 5), at(2)).again, Some(Duration::from_secs(4)));
    assert_eq!(matches(&mut pool, rules(2, 5), 5), NONE);
    assert_eq!(matches(&mut pool, rules(2, 5), 6), [[0, 1, 2]]);
    assert_eq!(pool.round(&rules(2, 5), at(7)).again, None);
}

#[test]
fn a_party_that_would_block_a_full_match_is_passed_over() {
    assert_eq!(matches(&mut of_sizes(&[2, 1, 2]), rules(4, 4), 2), [[0, 2]]);
    assert_eq!(matches(&mut of_sizes(&[3, 3, 3]), rules(4, 4), 99), NONE);
}

#[test]
fn the_accepted_difference_widens_with_the_wait() {
    let mut pool = pool([1000.0, 1600.0].map(|rating| (1, Some(rating))));
    assert_eq!(pool.round(&rules(2, 2), at(1)).again, Some(WIDENING_STEP));
    assert_eq!(matches(&mut pool, rules(2, 2), 9), NONE);
    assert_eq!(matches(&mut pool, rules(2, 2), 10), [[0, 1]]);
}

#[test]
fn close_ratings_meet_and_the_unrated_fit_anywhere() {
    let ratings = [Some(1000.0), Some(2000.0), Some(990.0), None];
    let mut pool = pool(ratings.map(|rating| (1, rating)));
    assert_eq!(matches(&mut pool, rules(2, 2), 3), [[0, 2], [1, 3]]);
}

#[test]
fn a_party_from_another_pool_keeps_its_turn() {
    let mut pool = of_sizes(&[1, 1]);
    pool.add(Party::new(2, 1, None, at(2), Duration::from_secs(60)));
    assert_eq!(matches(&mut pool, rules(2, 2), 2), [[2, 0]]);
}

#[test]
fn latecomers_are_the_longest_waiting_who_fit_are_welcome_and_are_close_enough() {
    let chooser = Party::new(9, 1, Some(1000.0), at(0), Duration::ZERO);
    let mut pool = pool([(4, None), (1, None), (1, Some(1600.0)), (2, None), (2, None)]);
    let mut fill = |room, second| {
        let late = pool.fill(&chooser, room, &rules(2, 5), at(second), |key| *key != 1);
        (Vec::from_iter(late.parties.iter().map(|party| party.key)), late.again)
    };
    assert_eq!(fill(3, 5), (vec![3], Some(WIDENING_STEP)));
    assert_eq!(fill(1, 10), (vec![2], None));
}

proptest! {
    /// Against trying every combination, once all have waited long enough to accept anyone.
    #[test]
    fn matches_are_lawful_and_none_is_left_unmade(
        parties in prop::collection::vec((1..6_usize, prop::option::of(-500.0..500.0)), 0..12),
        min in 1..8_usize,
        more in 0..3_usize,
    ) {
        let (mut pool, sizes) = (pool(parties.clone()), min..=min + more);
        let mut left = BTreeSet::from_iter(0..parties.len());
        for keys in matches(&mut pool, rules(min, min + more), 100) {
            prop_assert!(sizes.contains(&keys.iter().map(|key| parties[*key].0).sum()));
            prop_assert!(keys.iter().all(|key| left.remove(key)));
        }
        let left = Vec::from_iter(left.into_iter().map(|key| parties[key].0));
        prop_assert_eq!(pool.players(), left.iter().sum::<usize>());
        for subset in 1..1_usize << left.len() {
            let chosen = left.iter().enumerate().filter(|(n, _)| subset >> n & 1 == 1);
            prop_assert!(!sizes.contains(&chosen.map(|(_, size)| size).sum()));
        }
    }
}
