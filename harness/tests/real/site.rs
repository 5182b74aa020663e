//! The published site, in a real browser.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::common::whichwins;
use crate::site_sample::{HOSTILE, ODD_ID, ignored, publish, sample, set_date};

/// A browser with a window this wide, and the URL of the site in `folder`.
fn browser_for(folder: &Path, width: u32) -> (Browser, String) {
    let mut browser = Browser::start();
    resize(&mut browser, width);
    let root = browser.value(&format!("new URL('file://' + {} + '/').href", json!(folder)));
    (browser, root.as_str().unwrap().into())
}

fn resize(browser: &mut Browser, width: u32) {
    let metrics = json!({"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", metrics);
}

fn rows(browser: &mut Browser) -> Vec<String> {
    browser.each(".matrix tr[data-id]", "dataset.id")
}

fn toggle(browser: &mut Browser, value: &str) {
    browser.focus(&format!("[value={value}]"));
    browser.press(" ", " ");
}

fn search(browser: &mut Browser, query: &str) {
    browser.value("document.getElementById('q').select()");
    browser.call("Input.insertText", json!({"text": query}));
}

/// Moves through the history of the current page, and waits until the page has reacted.
fn go(browser: &mut Browser, steps: i32) {
    browser
        .value(&format!("new Promise(done => {{ addEventListener('popstate', () => done()); history.go({steps}); }})"));
}

#[test]
fn the_search_puts_the_best_match_first_and_never_ends_in_a_blank() {
    let table = sample();
    publish(&table, "out", &[]);
    let (mut browser, root) = browser_for(&table.path("out"), 1200);
    browser.open(&format!("{root}index.html"));
    browser.press("/", "/");
    search(&mut browser, "does Claude Code read `agents.md`?");
    assert_eq!(rows(&mut browser)[0], "instructions/agents");
    assert_eq!(browser.each("thead [data-client]", "dataset.client"), ["claude"]);
    assert_eq!(browser.each("td a", "innerText")[0], "Yes. It is read.\nChanged between 1.0.0 and 1.5.0");

    let shared = browser.value("location.href");
    browser.focus("#results td:not([hidden]) a");
    browser.load(|browser| browser.press("Enter", "\r"));
    assert_eq!(browser.each("h1 code", "textContent"), ["AGENTS.md"]);
    assert_eq!(browser.each(":target .versions span", "textContent"), ["1.10.0", "1.5.0", "1.0.0"]);
    assert_eq!(
        browser.each(":target .command", "textContent"),
        ["whichwins observe claude@1.10.0 --only instructions/agents --scenarios scenarios"]
    );
    browser.open(shared.as_str().unwrap());
    assert_eq!(rows(&mut browser)[0], "instructions/agents");

    for query in ["?q=zzyzx", "?q=AGENTS.md&only=risk&client=codex"] {
        browser.open(&format!("{root}index.html{query}"));
        assert!(!rows(&mut browser).is_empty(), "{query}");
        assert_eq!(browser.each("#notes", "id"), ["notes"], "{query}");
    }
    assert_eq!(browser.complaints(), Vec::<&Value>::new());
}

#[test]
fn the_filters_follow_the_ticked_clients_and_are_kept_in_the_address() {
    let table = sample();
    publish(&table, "out", &[]);
    let (mut browser, root) = browser_for(&table.path("out"), 1200);
    browser.open(&format!("{root}index.html"));
    for (ticked, expected) in [
        (&["disagree"][..], &["mcp/two", "hooks/untrusted", "instructions/agents"][..]),
        (&["disagree", "claude", "codex"], &["mcp/two", "hooks/untrusted"]),
        (&["disagree", "claude", "gemini"], &["instructions/agents"]),
        // The change to AGENTS.md is in one of the newest versions, but it is eight months old.
        (&["changed"], &[ODD_ID]),
        (&["contradicts"], &["mcp/two"]),
        (&["risk"], &["hooks/untrusted"]),
        (&["risk", "codex"], &[]),
        (&["gemini"], &["mcp/two", "instructions/agents"]),
    ] {
        ticked.iter().for_each(|value| toggle(&mut browser, value));
        assert_eq!(rows(&mut browser), expected, "{ticked:?}");
        browser.load(|browser| drop(browser.call("Page.reload", json!({}))));
        assert_eq!(rows(&mut browser), expected, "{ticked:?}, reloaded");
        ticked.iter().for_each(|value| toggle(&mut browser, value));
        assert_eq!(rows(&mut browser).len(), 5);
    }
}

#[test]
fn back_keeps_the_address_and_the_results_in_step() {
    let table = sample();
    publish(&table, "out", &[]);
    let (mut browser, root) = browser_for(&table.path("out"), 1200);
    let view = |browser: &mut Browser| {
        json!([browser.value("location.search + location.hash"), browser.each("#q", "value"), rows(browser)])
    };
    browser.open(&format!("{root}index.html?client=gemini"));
    let mut views = vec![view(&mut browser)];
    browser.focus(".jump [href='#instructions']");
    browser.press("Enter", "\r");
    views.push(view(&mut browser));
    search(&mut browser, "AGENTS.md");
    views.push(view(&mut browser));
    assert_eq!(views[1], json!(["?client=gemini#instructions", [""], ["mcp/two", "instructions/agents"]]));
    assert_eq!(views[2], json!(["?q=AGENTS.md&client=gemini", ["AGENTS.md"], ["instructions/agents"]]));
    for (steps, index) in [(-1, 1), (-1, 0), (2, 2)] {
        go(&mut browser, steps);
        assert_eq!(view(&mut browser), views[index]);
    }
}

#[test]
fn two_versions_are_compared_only_as_far_as_they_were_measured() {
    let table = sample();
    table.store("claude@2.0.0", "instructions/agents", ignored("file"));
    publish(&table, "out", &[]);
    let (mut browser, root) = browser_for(&table.path("out"), 1200);
    let lists = |browser: &mut Browser| {
        json!(browser.each("li[data-id]", "closest('[data-list]').dataset.list + ' ' + e.dataset.id"))
    };
    let (changed, maybe) = (format!("changed {ODD_ID}"), format!("maybe {ODD_ID}"));
    for (from, to, expected) in [
        ("1.0.0", "1.10.0", json!([changed, "changed instructions/agents"])),
        ("1.10.0", "1.0.0", json!([changed, "changed instructions/agents"])),
        // The odd question was not measured on 1.5.0.
        ("1.0.0", "1.5.0", json!(["changed instructions/agents", maybe])),
        ("1.0.0", "2.0.0", json!([changed, "reverted instructions/agents"])),
        ("1.5.0", "1.5.0", json!([])),
        ("1.5.0", "1.10.0", json!([maybe])),
    ] {
        browser.open(&format!("{root}compare.html?client=claude&from={from}&to={to}"));
        assert_eq!(lists(&mut browser), expected, "{from} to {to}");
    }
    let outcome = "No answer is known to have changed. 1 of 5 questions were measured on both versions.";
    assert_eq!(browser.each("#outcome", "textContent"), [outcome]);

    browser.focus("[name=to]");
    browser.press("2", "2");
    assert_eq!(browser.value("location.search"), "?client=claude&from=1.5.0&to=2.0.0");
    assert_eq!(lists(&mut browser), json!(["changed instructions/agents", maybe]));
    go(&mut browser, -1);
    assert_eq!(lists(&mut browser), json!([maybe]));
    browser.open(&format!("{root}compare.html?client=claude&from=1.2.3"));
    assert!(browser.each("#outcome", "textContent")[0].starts_with("Not measured: 1.2.3."));
}

/// The id, time, link and title of each entry, as an XML parser reads them.
fn entries(browser: &mut Browser, feed: &str) -> Vec<[String; 4]> {
    let parsed = format!("new DOMParser().parseFromString({}, 'application/xml')", json!(feed));
    let fields = "['id', 'updated', 'link', 'title'].map(n => e.querySelector(n)).map(e => e.getAttribute('href') ?? e.textContent)";
    let found = browser.value(&format!("[...{parsed}.querySelectorAll('entry, parsererror')].map(e => {fields})"));
    serde_json::from_value(found).unwrap()
}

#[test]
fn a_feed_keeps_its_entries_from_one_publish_to_the_next() {
    let (table, mut browser) = (sample(), Browser::start());
    let base = "--base-url=https://example.org/table/";
    let first = entries(&mut browser, &publish(&table, "out", &[base])["changes.atom"]);
    assert_eq!(first[0][3], format!("Claude Code 1.10.0: {}", HOSTILE.replace('`', "")));
    let link = "https://example.org/table/questions/instructions/agents.html#claude";
    assert_eq!(first[1][1..], ["2026-02-01T00:00:00Z", link, "Claude Code 1.5.0: Is AGENTS.md read?"]);

    table.store("codex@1.1.0", "instructions/agents", ignored("file"));
    set_date(&table, "codex/1.1.0", "2026-10-05");
    let site = publish(&table, "out", &[base, "--updated=2027-01-01T00:00:00Z"]);
    let second = entries(&mut browser, &site["changes.atom"]);
    assert_eq!((&second[0][1][..], &second[1..]), ("2026-10-05T00:00:00Z", &first[..]));
    assert_eq!(entries(&mut browser, &site["clients/claude.atom"]), first);
    assert_eq!(entries(&mut browser, &site["clients/codex.atom"]), second[..1]);

    let other = entries(&mut browser, &publish(&table, "other", &["--base-url=https://example.com"])["changes.atom"]);
    assert_eq!(BTreeSet::from_iter(second.iter().chain(&other).map(|entry| &entry[0])).len(), 6);
}

/// Opens every page that a link leads to. Returns how many there were.
fn crawl(browser: &mut Browser, root: &str) -> usize {
    let (mut waiting, mut seen) = (vec![format!("{root}index.html")], BTreeSet::new());
    while let Some(page) = waiting.pop() {
        if seen.insert(page.clone()) {
            browser.open(&page);
            assert_eq!(browser.each("h1", "tagName").len(), 1, "{page}");
            assert!(browser.each("#get pre", "textContent")[0].starts_with("cargo install"), "{page}");
            assert_eq!(browser.value("document.querySelectorAll('main img, main i').length"), 0, "{page}");
            assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true, "{page}");
            let links = browser.each("a[href]", "href.replace(/[?#].*/, '')");
            waiting.extend(links.into_iter().filter(|link| link.starts_with("file:") && link.ends_with(".html")));
        }
    }
    seen.len()
}

#[test]
fn every_page_fits_a_phone_makes_no_outside_request_and_reads_without_scripts() {
    let table = sample();
    let site: BTreeMap<_, _> = publish(&table, "under/a path", &[]);
    let (mut browser, root) = browser_for(&table.path("under/a path"), 360);
    assert_eq!(crawl(&mut browser, &root), site.keys().filter(|name| name.ends_with(".html")).count());

    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.open(&format!("{root}index.html?q=nothing"));
    assert_eq!((rows(&mut browser).len(), browser.each("#filters", "id").len()), (5, 0));
    assert!(browser.each("tbody th a", "textContent").contains(&HOSTILE.replace('`', "")));

    assert_eq!(browser.complaints(), Vec::<&Value>::new());
    let outside: Vec<_> =
        browser.requests().into_iter().filter(|url| !url.starts_with(&root) && !url.starts_with("data:")).collect();
    assert!(outside.is_empty() && !browser.requests().is_empty(), "{outside:?}");
}

/// Evaluates to each run of letters and digits in the table that is split over two lines.
const BROKEN_WORDS: &str = r"(() => {
    const texts = document.createTreeWalker(document.querySelector('.matrix'), NodeFilter.SHOW_TEXT), broken = [];
    for (const range = new Range(); texts.nextNode(); ) {
        for (const word of texts.currentNode.data.matchAll(/[\p{L}\d]{9,}/gu)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
})()";

#[test]
fn the_projects_table_is_readable_on_a_laptop_and_on_a_phone() {
    let out = tempfile::tempdir().unwrap();
    whichwins().arg("publish").arg("--out").arg(out.path()).assert().success();
    let (mut browser, root) = browser_for(out.path(), 1024);
    for (query, layout) in [
        ("", "wrapped"),
        ("?client=claude&client=codex&client=gemini&client=copilot&client=opencode&client=qwen", "columns"),
        ("?client=claude&client=codex", "beside"),
    ] {
        browser.open(&format!("{root}index.html{query}"));
        assert_eq!(browser.each(".matrix", "dataset.layout"), [layout]);
        assert_eq!(browser.each("td .not-applicable", "tagName").is_empty(), query.is_empty(), "{query}");
        assert_eq!(browser.value(BROKEN_WORDS), json!([]), "{query}");
        assert_eq!(browser.value("document.querySelector('.matrix').innerText.includes('`')"), false);
    }

    resize(&mut browser, 390);
    for query in ["", "?q=hooks not running"] {
        browser.open(&format!("{root}index.html{query}"));
        assert_eq!(browser.each("td .answer", "getBoundingClientRect().bottom < innerHeight ? 'yes' : 'no'")[0], "yes");
        assert!(browser.value("document.documentElement.scrollHeight").as_u64().unwrap() < 15_000);
        assert!(browser.each(":is(a, button, input, summary):not([tabindex='-1'])", "tagName").len() < 70);
    }
    browser.open(&format!("{root}index.html"));
    let at_first = rows(&mut browser).len();
    browser.focus("#mcp .more button");
    browser.press("Enter", "\r");
    assert_eq!(rows(&mut browser).len(), at_first + 10);
}
