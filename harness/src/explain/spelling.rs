//! The word or key that someone probably meant. Pure.

use crate::spec::client::Client;

/// A word without its case, underscores and hyphens.
pub fn plain(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The other word that differs from `word` by a slip or two.
pub fn nearest<'a>(word: &str, others: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let slips = |other: &str| strsim::damerau_levenshtein(&plain(word), &plain(other));
    let most = [4, 9].iter().filter(|length| word.len() >= **length).count();
    others.into_iter().filter(|other| *other != word && slips(other) <= most).min_by_key(|other| slips(other))
}

/// Those of a client's own fields that a field is a slip of, or that mean the same in another client.
pub fn meant_field<'a>(field: &str, own: impl Iterator<Item = &'a str> + Clone) -> Vec<&'a str> {
    const SYNONYMS: [&[&str]; 5] = [
        &["url", "httpUrl", "serverUrl"],
        &["env", "environment"],
        &["headers", "http_headers"],
        &["type", "transport"],
        &["paths", "applyTo", "globs"],
    ];
    let is_synonym =
        |other: &&str| *other != field && SYNONYMS.iter().any(|same| same.contains(&field) && same.contains(other));
    let meant = nearest(field, own.clone()).into_iter().chain(own.filter(is_synonym));
    indexmap::IndexSet::<&str>::from_iter(meant).into_iter().collect()
}

/// The client's keys: those that its hints list, and those above its definitions.
fn known_keys(client: &Client) -> Vec<Vec<&str>> {
    let hinted = client.explain.experiments.keys.iter().map(|key| key.split('.').collect());
    let above = client.mechanisms.values().filter_map(|support| support.at.first()).map(|key| vec![key.as_str()]);
    let mut known: Vec<Vec<&str>> = hinted.collect();
    known.extend(Vec::from_iter(above.filter(|key| !known.iter().any(|other| other[0] == key[0]))));
    known
}

/// How many of these keys lead to the first one that the client is not known to have. `None` if it has them all.
pub fn unknown_depth(client: &Client, keys: &[String]) -> Option<usize> {
    let known = known_keys(client);
    let common = |known: &Vec<&str>| known.iter().zip(keys).take_while(|(known, key)| *known == key).count();
    let is_comment = keys.iter().any(|key| key.starts_with(['$', '_', '/', '#']) || plain(key).starts_with("comment"));
    if is_comment || known.iter().any(|known| common(known) == known.len().min(keys.len())) {
        return None;
    }
    Some(1 + known.iter().map(common).max().unwrap_or_default())
}

/// What the first `depth` keys were probably meant to be.
pub fn meant_keys(client: &Client, keys: &[String], depth: usize) -> Option<Vec<String>> {
    let (known, (above, last)) = (known_keys(client), (&keys[..depth - 1], &keys[depth - 1]));
    let owned = |keys: &[&str]| Vec::from_iter(keys.iter().map(|key| (*key).to_owned()));
    if let Some(right) = client.explain.experiments.misnamed.get(&keys[..depth].join(".")) {
        return Some(right.split('.').map(str::to_owned).collect());
    }
    let beside = known.iter().filter(|known| known.len() >= depth && known[..depth - 1] == *above);
    let respelt = nearest(last, beside.map(|known| known[depth - 1])).map(|key| [above, &[key.to_owned()]].concat());
    respelt.or_else(|| {
        known.iter().find(|known| known.last().is_some_and(|key| plain(key) == plain(last))).map(|known| owned(known))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::client::Clients;

    #[test]
    fn a_key_is_respelt_or_moved_and_a_comment_is_left_alone() {
        let clients = Clients::load(&[]).unwrap();
        let meant = |dotted: &str| {
            let (client, keys) = (clients.get("claude").unwrap(), Vec::from_iter(dotted.split('.').map(String::from)));
            unknown_depth(client, &keys).map(|depth| meant_keys(client, &keys, depth).unwrap_or_default().join("."))
        };
        assert_eq!(meant("permisions.deny").unwrap(), "permissions");
        assert_eq!(meant("permissions.default_mode").unwrap(), "permissions.defaultMode");
        assert_eq!(meant("defaultMode").unwrap(), "permissions.defaultMode");
        assert_eq!(meant("somethingElse").unwrap(), "");
        assert_eq!([meant("env.ANY"), meant("$schema"), meant("permissions.allow.0")], [None, None, None]);
    }
}
