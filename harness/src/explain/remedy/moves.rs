//! Remedies that put a part, or start the client, in another place.

use serde_json::Value;

use super::{Cause, Remedy};
use crate::base::template::Vars;
use crate::explain::copy::{Edit, PartId, PartKind, Spot, Standing, marker};
use crate::explain::repair::keys_of;
use crate::explain::subject::{Subject, is_inside, nested};
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

impl Subject<'_> {
    /// Moving a part, or the value at a spot around it, to each of the client's own places.
    pub fn moves(&self, id: PartId, spot: &Spot) -> Vec<Remedy> {
        let (part, file, from) = (self.part(id), self.file_of(id), self.path(spot.file));
        let (client, folder) = (&self.client.name, file.folder.as_ref().unwrap_or(&self.root));
        let why = match part.kind {
            PartKind::Server { .. } | PartKind::Rule { .. } | PartKind::Hook { .. } => {
                format!("{client} takes no {}s from that file", part.mechanism.traits().noun)
            }
            _ => format!("{client} does not take it from there"),
        };
        let mut moves = Vec::new();
        if let Standing::NearMiss(meant) = &file.standing {
            let to = self.short(meant);
            // The right file may be there already, and must not be overwritten.
            let is_whole = spot.keys.is_empty() && !self.workspace.real(meant).exists();
            let moved = (
                vec![Edit::Move(spot.file, meant.clone())],
                format!("move {}{from} to {to}", if is_whole { "" } else { "the content of " }),
            );
            // A text does not become TOML by being renamed, nor the other way round.
            let is_other_format = spot.keys.is_empty() && from.ends_with(".toml") != to.ends_with(".toml");
            let rewritten = self.shape(part.mechanism, Kind::Text).filter(|_| is_other_format).map(|shape| {
                let vars = Vars::common().with("name", part.name.as_str()).with("description", marker(id).to_string());
                let content = vars.with("text", marker(id).label().to_string()).value(shape).into();
                (
                    vec![Edit::Remove(spot.clone()), Edit::Merge(meant.clone(), content)],
                    format!("write it as {to}, in that file's own format"),
                )
            });
            let (edits, fix) = rewritten.unwrap_or(moved);
            moves.push(Remedy::new(Cause::Place, edits, why.clone(), fix));
        }
        let mechanism = if self.is_mode(id) { Mechanism::Settings } else { part.mechanism };
        let stem = from.rsplit('/').next().and_then(|name| name.split('.').find(|piece| !piece.is_empty()));
        let name = stem.filter(|_| !mechanism.is_server() && !mechanism.traits().has_body).unwrap_or(&part.name);
        let places = self.nearer_scopes(id).iter().filter_map(|&scope| self.own_place(mechanism, scope, folder, name));
        for (place, at) in places.filter(|(place, _)| Some(place) != file.place.as_ref()) {
            let (to, verb) = (self.short(&place), if self.is_own(spot.file) { "move" } else { "add" });
            if spot.keys.is_empty() {
                let is_free = self.config.files.iter().all(|other| other.place.as_ref() != Some(&place));
                let is_same_kind = place.as_str().rsplit('.').next() == from.rsplit('.').next();
                let fix = if self.is_own(spot.file) && mechanism != Mechanism::Instructions {
                    format!("move {from} to {to}")
                } else {
                    format!("make {to} a copy of {from}, or a link to it")
                };
                let fits = is_free
                    && is_same_kind
                    && (place.root() != "home" || !self.is_in_repo(file) || is_inside(&place, &self.root));
                moves.extend(fits.then(|| Remedy::new(Cause::Place, [Edit::Move(spot.file, place)], why.clone(), fix)));
                continue;
            }
            // Where servers are kept in a list, the last key is a position and not a name.
            let is_list = self.shape(Mechanism::Mcp, Kind::Stdio).is_some_and(Value::is_array);
            let at = if is_list { [at, vec!["0".into()]].concat() } else { at };
            let (keys, values) = match (&part.kind, self.config.value(spot)) {
                (PartKind::Server { .. }, Some(value)) if *spot == part.spot => {
                    (&at, vec![Some(value.clone()), self.usual_server(id)])
                }
                (_, value) => (&spot.keys, vec![value.cloned()]),
            };
            for (index, value) in values.into_iter().enumerate().filter_map(|(index, value)| Some((index, value?))) {
                let how = if index == 0 { String::new() } else { format!(", with the keys {}", keys_of(&value)) };
                let under = if keys == &spot.keys || keys.len() < 2 {
                    String::new()
                } else {
                    format!(" under `{}`", self.config.show(&keys[..keys.len() - 1].join(".")))
                };
                let reach =
                    if self.is_in_repo(file) && to.starts_with('~') { ", if you want it in every repo" } else { "" };
                let edits = [Edit::Remove(spot.clone()), Edit::Merge(place.clone(), nested(keys, value).into())];
                moves.push(Remedy::new(
                    Cause::Place,
                    edits,
                    why.clone(),
                    format!("{verb} it to {to}{under}{how}{reach}"),
                ));
            }
        }
        moves
    }

    /// The remedies for a file that the client never opens.
    pub(super) fn ways_in(&self, id: PartId) -> Vec<Remedy> {
        let (file_id, file, client) = (self.part(id).spot.file, self.file_of(id), &self.client.name);
        let start_there =
            file.folder.clone().filter(|folder| *folder != self.cwd && !self.is_below(file)).map(|folder| {
                let shown = if folder == self.root { "the repository's root".into() } else { self.short(&folder) };
                let why = format!("{client} only reads that file when it is started in {shown}");
                Remedy {
                    cwd: Some(folder),
                    ..Remedy::new(Cause::StartFolder, [], why, format!("start {client} in {shown}"))
                }
            });
        let unlinked =
            file.place.clone().filter(|_| file.place != file.target && file.standing == Standing::Own).map(|place| {
                let (why, fix) = (
                    format!("{client} does not follow the link to it"),
                    format!("put the file itself at {}", self.path(file_id)),
                );
                Remedy::new(Cause::Place, [Edit::Move(file_id, place)], why, fix)
            });
        start_there.into_iter().chain(unlinked).collect()
    }
}
