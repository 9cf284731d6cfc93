(* A least-recently-used cache under a skewed load: a long-lived heap that is mutated constantly. *)

module Lru = struct
  type ('k, 'v) entry = {
    key : 'k;
    mutable data : 'v;
    mutable newer : ('k, 'v) entry option;
    mutable older : ('k, 'v) entry option;
  }

  type ('k, 'v) t = {
    capacity : int;
    index : ('k, ('k, 'v) entry) Hashtbl.t;
    mutable newest : ('k, 'v) entry option;
    mutable oldest : ('k, 'v) entry option;
    mutable evictions : int;
  }

  let create capacity =
    { capacity; index = Hashtbl.create 16; newest = None; oldest = None; evictions = 0 }

  let unlink cache entry =
    (match entry.newer with
    | Some newer -> newer.older <- entry.older
    | None -> cache.newest <- entry.older);
    match entry.older with
    | Some older -> older.newer <- entry.newer
    | None -> cache.oldest <- entry.newer

  let push cache entry =
    let link = Some entry in
    entry.newer <- None;
    entry.older <- cache.newest;
    (match cache.newest with
    | Some newest -> newest.newer <- link
    | None -> cache.oldest <- link);
    cache.newest <- link

  let evict cache entry =
    unlink cache entry;
    Hashtbl.remove cache.index entry.key;
    cache.evictions <- cache.evictions + 1

  (* Replaces the key's data by [change] of it, and tells whether the key was present. *)
  let update cache key change =
    match Hashtbl.find_opt cache.index key with
    | Some entry ->
        entry.data <- change (Some entry.data);
        unlink cache entry;
        push cache entry;
        true
    | None ->
        if Hashtbl.length cache.index >= cache.capacity then Option.iter (evict cache) cache.oldest;
        let entry = { key; data = change None; newer = None; older = None } in
        Hashtbl.add cache.index key entry;
        push cache entry;
        false

  let fold f acc cache =
    let rec walk acc = function
      | None -> acc
      | Some entry -> walk (f acc entry.key entry.data) entry.older
    in
    walk acc cache.newest
end

type session = { visits : int; recent_pages : int list }

let rec take n = function
  | page :: rest when n > 0 -> page :: take (n - 1) rest
  | _ -> []

let visit page = function
  | None -> { visits = 1; recent_pages = [ page ] }
  | Some session -> { visits = session.visits + 1; recent_pages = page :: take 3 session.recent_pages }

let () =
  let requests = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 250_000 in
  let users = requests / 5 in
  let cache = Lru.create (users / 4) and hits = ref 0 in
  Random.init 7;
  for request = 1 to requests do
    let user = Random.int (1 + Random.int (1 + Random.int users)) in
    if Lru.update cache user (visit (request mod 97)) then incr hits
  done;
  let visits = Lru.fold (fun sum _ session -> sum + session.visits) 0 cache in
  let order = Lru.fold (fun hash user s -> Hashtbl.hash (hash, user, s.recent_pages)) 0 cache in
  Printf.printf "%d requests, %d hits, %d evictions\n" requests !hits cache.evictions;
  Printf.printf "%d visits by the cached users, order %08x\n" visits order
