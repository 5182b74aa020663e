// Looks a query up in the index of search-index.js. This is search/lookup.rs and search/words.rs for browsers,
// function for function: change both. The comments there explain the ranking.
"use strict";

/**
 * @typedef {object} SearchResult
 * @property {string[]} ids The ids of the questions, best match first.
 * @property {string[]} clients The ids of the clients that the query names.
 * @property {boolean} ranked False if the query names only clients. `ids` is then in no order of relevance.
 * @property {boolean} onlyFilters The query holds only clients, mechanisms and ids.
 * @property {boolean} near Nothing matches well, so `ids` holds the nearest questions.
 * @property {string[]} notes Sentences about words that were corrected or not found.
 */

/**
 * The questions that match, among those that are asked of the clients that the query names, or else of `ticked`.
 * @type {(query: string, ticked?: string[]) => SearchResult}
 */
// eslint-disable-next-line no-unused-vars -- site.js calls it.
const searchQuestions = (() => {
  /** @typedef {{ id: string, mechanism: string, clients: string[], overview: boolean }} Question */
  /**
   * @typedef {object} Match
   * @property {Question} question
   * @property {number} score
   * @property {boolean} hasSubject
   * @property {number} literalSubjects
   * @property {string[]} credited
   */
  /** @typedef {"terms" | "sequence" | "clients" | "mechanisms" | "subjects" | "idPatterns" | "unknown" | "notes"} Part */
  /** @typedef {Record<Part, string[]>} Reading */

  const CUT_OFF = 55;
  const MOST_MATCHES = 20;
  const MOST_NEAR = 5;
  const WORD = 100;
  const PAIR = 20;
  const SYMPTOM = 25;
  const CLIENT = 10;
  const TWO_CLIENTS = 50;
  const NAMED_MECHANISM = 120;
  const MOST_CHARACTERS = 500;

  const index = Reflect.get(globalThis, "searchIndex");
  /** @type {Question[]} */
  const questions = index.questions;
  /** @type {Map<string, string>} */
  const words = new Map(index.words);
  /** @type {Map<string, [question: number, weight: number, literal: boolean][]>} */
  const postings = new Map(index.postings);
  /** @type {Map<string, [term: string, weight: number][]>} */
  const alternatives = new Map(index.alternatives);
  /** @type {Map<string, string>} */
  const clientNames = new Map(index.clients);
  /** @type {Set<string>} */
  const phrases = new Set(index.phrases);
  /** @type {Set<string>} */
  const filler = new Set(index.filler);
  /** @type {{ preceded_by: string, followed_by: string, phrases: string[] }} */
  const everyday = index.everyday;
  /** @type {Set<string>} */
  const symptoms = new Set(index.symptoms);
  /** @type {[ending: string, replacement: string][]} */
  const endings = index.endings;

  /** @type {(text: string) => number} */
  const lengthOf = (text) => [...text].length;

  /** @type {(text: string) => string[]} */
  const split = (text) =>
    text
      .split(/[^\p{Alphabetic}\p{N}_~./*-]/u)
      .map((word) => word.replace(/^\/+|[./-]+$/g, ""))
      .filter(Boolean);

  /** @type {(word: string) => string} */
  const normalize = (word) => word.toLowerCase().replace(/^(home|repo)\//, (root) => (root === "home/" ? "~/" : ""));

  /** @type {(word: string) => string[]} */
  const partsOf = (word) => word.split(/[^\p{Alphabetic}\p{N}]|(?<=\p{Lowercase})(?=\p{Uppercase})/u).filter(Boolean);

  /** @type {(query: string) => string[]} */
  const typedWords = (query) =>
    query.split(/\p{White_Space}/u).flatMap((word) => split(word.replace(/^([^@]*[\p{Alphabetic}\p{N}])@.*/u, "$1")));

  /** @param {string} path */
  function subpaths(path) {
    const segments = path.split("/");
    return segments.flatMap((_, leftOut) =>
      segments
        .slice(0, leftOut + 1)
        .map((_, start) => segments.slice(start, start + segments.length - leftOut).join("/")),
    );
  }

  /**
   * @param {string} id
   * @param {string} pattern
   */
  function idMatches(id, pattern) {
    let from = 0;
    return pattern.split("*").every((piece) => {
      const at = id.toLowerCase().indexOf(piece, from);
      from = at + piece.length;
      return at >= 0;
    });
  }

  /**
   * How many letters must be added, removed, replaced or swapped to turn one word into the other.
   * @param {string} first
   * @param {string} second
   */
  function editDistance(first, second) {
    const [a, b] = [[...first], [...second]];
    const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
    for (let i = 1; i <= a.length; i++) {
      const row = (rows[i] = [i]);
      for (let j = 1; j <= b.length; j++) {
        const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? rows[i - 2][j - 2] + 1 : Infinity;
        row[j] = Math.min(
          rows[i - 1][j] + 1,
          row[j - 1] + 1,
          rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]),
          swapped,
        );
      }
    }
    return rows[a.length][b.length];
  }

  /** @param {string} word */
  function correctionOf(word) {
    const length = lengthOf(word);
    const typos = Number(length >= 4) + Number(length >= 8 && !word.includes("."));
    /** @param {string} known */
    const costOf = (known) => {
      const knownLength = lengthOf(known);
      if (length >= 3 && known.startsWith(word)) return Math.min(knownLength - length, 9);
      const otherLetter = length <= 5 && knownLength === length && [...word].some((letter) => !known.includes(letter));
      const distance = Math.abs(knownLength - length) <= typos && !otherLetter ? editDistance(word, known) : Infinity;
      return distance <= typos ? 10 * distance + Number(knownLength <= length) : Infinity;
    };
    let [nearest, lowest] = ["", Infinity];
    for (const known of words.keys()) {
      const cost = known.codePointAt(0) === word.codePointAt(0) && !filler.has(known) ? costOf(known) : Infinity;
      if (cost < lowest) [nearest, lowest] = [known, cost];
    }
    return nearest;
  }

  /** @param {string} word */
  function inflected(word) {
    for (const [ending, replacement] of endings) {
      const base = word.slice(0, word.length - ending.length) + replacement;
      if (!word.endsWith(ending) || lengthOf(base) < 3) continue;
      if (words.has(base) || alternatives.has(base)) return words.get(base) ?? base;
    }
    return undefined;
  }

  /**
   * @param {string} word
   * @param {Reading} reading
   */
  function readWord(word, reading) {
    const [lower, parts] = [normalize(word), partsOf(word)];
    const knownSubpath = () => words.get(subpaths(lower).find((path) => path.includes("/") && words.has(path)) ?? "");
    const term = words.get(lower) ?? inflected(lower) ?? knownSubpath();
    const correction = term === undefined ? correctionOf(lower) : "";
    if (term !== undefined) {
      reading.terms.push(term);
    } else if (!/\p{Alphabetic}/u.test(lower) || lengthOf(word) === 1) {
      // A version or a stray letter says nothing.
    } else if (word.includes("/")) {
      for (const segment of word.split("/")) readWord(segment, reading);
    } else if (correction) {
      reading.notes.push(`Searched for "${correction}" in place of "${word}".`);
      reading.terms.push(words.get(correction) ?? correction);
    } else if (parts[0] !== word) {
      for (const part of parts) readWord(part, reading);
    } else if (!reading.unknown.includes(lower)) {
      reading.unknown.push(lower);
    }
  }

  /** @param {string} query */
  function read(query) {
    /** @type {Reading} */
    const reading = {
      terms: [],
      sequence: [],
      clients: [],
      mechanisms: [],
      subjects: [],
      idPatterns: [],
      unknown: [],
      notes: [],
    };
    const typed = typedWords(query);
    for (let at = 0; at < typed.length; at++) {
      const lower = typed[at].toLowerCase();
      /** @param {Question} question */
      const isId = ({ id }) =>
        /[/*]/.test(lower) ? idMatches(id, lower) : /[-_]/.test(lower) && id.toLowerCase() === lower;
      const file = at + 1 < typed.length && words.get(`${lower}.${normalize(typed[at + 1])}`);
      if (file) {
        reading.terms.push(file);
        at++;
      } else if (questions.some(isId)) {
        reading.idPatterns.push(lower);
      } else if (everydayWordNamesClient(typed, at)) {
        reading.terms.push(`${lower} cli`);
      } else {
        readWord(typed[at], reading);
      }
    }
    /** @type {(list: string[], item: string) => unknown} */
    const add = (list, item) => list.includes(item) || list.push(item);
    reading.sequence = joinPhrases(reading.terms);
    for (const term of reading.sequence) {
      const client = clientNames.get(term);
      if (client) add(reading.clients, client);
      else if (questions.some(({ mechanism }) => mechanism === term)) add(reading.mechanisms, term);
      else if (alternatives.get(term)?.length) add(reading.subjects, term);
      else add(reading.unknown, spelling(term, query) ?? term);
    }
    if (reading.unknown.length > 0) reading.notes.push(`No question mentions "${reading.unknown.join('" or "')}".`);
    return reading;
  }

  /** @type {(typed: string[], at: number) => boolean} */
  function everydayWordNamesClient(typed, at) {
    const lower = typed.map((word) => word.toLowerCase());
    const [previous, word, next] = [lower[at - 1] ?? "", lower[at], lower[at + 1] ?? ""];
    const isKeywords = lower.every((word) => !filler.has(word) || clientNames.has(word));
    return (
      filler.has(word) &&
      clientNames.has(word) &&
      [`${previous} ${word}`, `${word} ${next}`].every((two) => !everyday.phrases.includes(two)) &&
      (isKeywords ||
        (at > 0 && typed[at] !== word) ||
        everyday.preceded_by.split(" ").includes(previous) ||
        everyday.followed_by.split(" ").includes(next))
    );
  }

  /** @param {string[]} terms */
  function joinPhrases(terms) {
    const [rest, joined] = [[...terms], /** @type {string[]} */ ([])];
    /** @param {number} length */
    const isPhrase = (length) => {
      const phrase = rest.slice(0, length).join(" ");
      return length <= rest.length && (phrases.has(phrase) || clientNames.has(phrase));
    };
    while (rest.length > 0) joined.push(rest.splice(0, [3, 2].find(isPhrase) ?? 1).join(" "));
    return joined.filter((term) => !filler.has(term));
  }

  /** @type {(term: string, query: string) => string | undefined} */
  const spelling = (term, query) =>
    split(query)
      .map(normalize)
      .find((word) => words.get(word) === term);

  /** @param {string} query */
  function looksLikeAnId(query) {
    const [word, ...others] = typedWords(query)
      .map(normalize)
      .filter((word) => !clientNames.has(word));
    if (word === undefined || others.length > 0) return false;
    return !word.includes(".") && questions.some(({ mechanism }) => word.startsWith(`${mechanism}/`));
  }

  /**
   * @param {Match[]} matches
   * @param {string} term
   * @param {number} share
   * @param {boolean} isSubject
   */
  function addScores(matches, term, share, isSubject) {
    const best = matches.map(() => ({ score: 0, alternative: "" }));
    for (const [alternative, termWeight] of alternatives.get(term) ?? []) {
      for (const [question, weight, literal] of postings.get(alternative) ?? []) {
        const [match, score] = [matches[question], termWeight * weight];
        match.hasSubject ||= isSubject;
        match.literalSubjects += Number(isSubject && literal && alternative === term);
        if (score > best[question].score && !match.credited.includes(alternative))
          best[question] = { score, alternative };
      }
    }
    matches.forEach((match, question) => {
      match.score += best[question].score * share;
      match.credited.push(best[question].alternative);
    });
  }

  /** @param {Reading} reading */
  function score({ terms, sequence, clients, mechanisms, subjects }) {
    /** @type {Match[]} */
    const matches = questions.map((question) => ({
      question,
      score: 0,
      hasSubject: false,
      literalSubjects: 0,
      credited: [],
    }));
    for (const term of mechanisms) addScores(matches, term, WORD, false);
    for (const term of subjects) addScores(matches, term, WORD, true);
    sequence.slice(1).forEach((term, before) => addScores(matches, `${sequence[before]} ${term}`, PAIR, false));
    for (const term of clients) addScores(matches, term, clients.length > 1 ? TWO_CLIENTS : CLIENT, false);
    if (terms.some((term) => symptoms.has(term))) addScores(matches, "usual-causes", SYMPTOM, false);
    if (clients.length > 1) addScores(matches, "other client", TWO_CLIENTS, false);
    for (const match of matches) match.score *= mechanisms.includes(match.question.mechanism) ? NAMED_MECHANISM : 100;
    return matches;
  }

  /**
   * @param {Match[]} scored
   * @param {Reading} reading
   * @param {string[]} ticked
   */
  function select(scored, { terms, clients, mechanisms, subjects, idPatterns }, ticked) {
    const wanted = clients.length > 0 ? clients : ticked;
    const passing = scored.filter(
      ({ question }) =>
        (wanted.length === 0 || question.clients.some((id) => wanted.includes(id))) &&
        (idPatterns.length === 0 || idPatterns.some((pattern) => idMatches(question.id, pattern))),
    );
    if (subjects.length + mechanisms.length + idPatterns.length === 0) return passing;
    /** @type {(match: Match) => boolean} */
    const isNamed = (match) => mechanisms.includes(match.question.mechanism);
    /** @type {(match: Match) => boolean} */
    const hasSubject = (match) => subjects.length === 0 || match.hasSubject;
    /** @type {(match: Match) => boolean} */
    const isLiteral = (match) =>
      match.literalSubjects === subjects.length && (mechanisms.length === 0 || isNamed(match));
    const isKeywords = !terms.some((term) => filler.has(term));
    const isFilter = mechanisms.length > 0 && (subjects.length === 0 || (isKeywords && passing.some(isLiteral)));
    const matches = passing.filter((match) =>
      isFilter ? isNamed(match) && hasSubject(match) : isNamed(match) || hasSubject(match),
    );
    /** @type {(match: Match) => number} */
    const isExact = (match) => Number(idPatterns.includes(match.question.id.toLowerCase()));
    matches.sort(
      (a, b) =>
        isExact(b) - isExact(a) || b.score - a.score || Number(b.question.overview) - Number(a.question.overview),
    );
    const best = matches[0]?.score ?? 0;
    return matches.filter(
      (match, rank) => isLiteral(match) || (rank < MOST_MATCHES && match.score * 100 >= best * CUT_OFF),
    );
  }

  return (typed, ticked = []) => {
    const query = [...typed].slice(0, MOST_CHARACTERS).join("");
    const reading = read(query);
    const found = select(score(reading), reading, ticked);
    const { clients, mechanisms, subjects, idPatterns, unknown, notes } = reading;

    const understood = subjects.length + idPatterns.length;
    const near =
      found.length === 0 ||
      (idPatterns.length === 0 && looksLikeAnId(query)) ||
      (unknown.length > 0 && (understood === 0 || unknown.length > understood + mechanisms.length));
    let offered = found.map(({ question }) => question);
    if (near && (offered.length === 0 || understood + mechanisms.length === 0)) {
      offered = questions.filter(({ overview }) => overview);
    } else if (near) {
      offered = offered.slice(0, MOST_NEAR);
    }
    return {
      ids: offered.map(({ id }) => id),
      clients,
      ranked: near || understood + mechanisms.length > 0,
      onlyFilters: subjects.length + unknown.length === 0,
      near,
      notes,
    };
  };
})();
