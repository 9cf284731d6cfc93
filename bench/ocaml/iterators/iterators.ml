(* Statistics on readings from weather stations, by pipelines of push iterators and of Seq. *)

module Iter = struct
  type 'a t = ('a -> unit) -> unit

  let range low high : int t = fun yield -> for i = low to high - 1 do yield i done
  let of_array items : _ t = fun yield -> Array.iter yield items
  let iter f (items : _ t) = items f
  let map f (items : _ t) : _ t = fun yield -> items (fun x -> yield (f x))
  let filter keep (items : _ t) : _ t = fun yield -> items (fun x -> if keep x then yield x)
  let filter_map f (items : _ t) : _ t = fun yield -> items (fun x -> Option.iter yield (f x))
  let flat_map f (items : _ t) : _ t = fun yield -> items (fun x -> f x yield)

  let fold f initial (items : _ t) =
    let acc = ref initial in
    items (fun x -> acc := f !acc x);
    !acc

  let scan f initial (items : _ t) : _ t =
   fun yield ->
    let acc = ref initial in
    items (fun x -> acc := f !acc x; yield !acc)

  let pairwise (items : _ t) : _ t =
   fun yield ->
    let previous = ref None in
    items (fun x ->
        Option.iter (fun p -> yield (p, x)) !previous;
        previous := Some x)

  let take count (items : _ t) : _ t =
   fun yield ->
    let exception Enough in
    let left = ref count in
    if count > 0 then
      try items (fun x -> yield x; decr left; if !left = 0 then raise_notrace Enough)
      with Enough -> ()

  let length items = fold (fun n _ -> n + 1) 0 items
  let sum items = fold ( +. ) 0. items
  let to_array items = Array.of_list (List.rev (fold (Fun.flip List.cons) [] items))
end

type reading = { hour : int; celsius : float; rain : float option }
type moments = { count : float; mean : float; squares : float }

let stations = 6

(* A hash of its arguments, so that every pass over a station sees the same readings. *)
let noise station hour =
  let mixed = ((hour * 7919) + station + 1) * 2_654_435_761 land 0xFFFF_FFFF in
  let mixed = (mixed lxor (mixed lsr 15)) * 73_244_475 land 0xFFFF_FFFF in
  float (mixed lsr 8) /. 16_777_216.

let wave period hour = Float.abs ((4. *. float (hour mod period) /. float period) -. 2.) -. 1.

let reading station hour =
  let chance = noise station hour in
  let celsius = float (8 + station) -. (9. *. wave 8760 hour) -. (4. *. wave 24 hour) in
  let rain = if chance < 0.15 then Some (40. *. chance) else None in
  { hour; celsius = celsius +. (5. *. chance); rain }

let readings hours station = Iter.range 0 hours |> Iter.map (reading station)
let temperatures hours station = readings hours station |> Iter.map (fun r -> r.celsius)

let add_sample { count; mean; squares } x =
  let count = count +. 1. and delta = x -. mean in
  let mean = mean +. (delta /. count) in
  { count; mean; squares = squares +. (delta *. (x -. mean)) }

let no_samples = { count = 0.; mean = 0.; squares = 0. }
let moments samples = Iter.fold add_sample no_samples samples
let deviation m = sqrt (m.squares /. m.count)

let histogram ~low ~width ~bins samples =
  let counts = Array.make bins 0 in
  samples
  |> Iter.map (fun x -> int_of_float (Float.floor ((x -. low) /. width)))
  |> Iter.filter (fun bin -> 0 <= bin && bin < bins)
  |> Iter.iter (fun bin -> counts.(bin) <- counts.(bin) + 1);
  counts

let summarise hours station =
  let m = moments (temperatures hours station) in
  let rain = readings hours station |> Iter.filter_map (fun r -> r.rain) |> Iter.sum in
  let jump =
    temperatures hours station
    |> Iter.scan (fun smooth x -> (0.8 *. smooth) +. (0.2 *. x)) m.mean
    |> Iter.pairwise
    |> Iter.map (fun (a, b) -> Float.abs (b -. a))
    |> Iter.fold Float.max 0.
  in
  let warm_nights =
    readings hours station
    |> Iter.filter (fun r -> r.hour mod 24 < 6 && r.celsius > m.mean -. deviation m)
    |> Iter.length
  in
  Printf.printf "station %d: mean %.4f, deviation %.4f, rain %.1f, jump %.4f, warm nights %d\n"
    station m.mean (deviation m) rain jump warm_nights

(* Two series in step need pull iterators. *)
let series hours station = Seq.init hours (reading station) |> Seq.map (fun r -> r.celsius)

let correlation xs ys =
  let standardised samples =
    let m = Seq.fold_left add_sample no_samples samples in
    let spread = deviation m in
    Seq.map (fun x -> (x -. m.mean) /. spread) samples
  in
  (Seq.map2 ( *. ) (standardised xs) (standardised ys) |> Seq.fold_left add_sample no_samples).mean

let longest_dry_spell hours station =
  Seq.init hours (reading station)
  |> Seq.scan (fun dry r -> if Option.is_none r.rain then dry + 1 else 0) 0
  |> Seq.fold_left Int.max 0

let () =
  let hours = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 120_000 in
  Iter.range 0 stations (summarise hours);
  let everywhere = Iter.range 0 stations |> Iter.flat_map (temperatures hours) in
  print_string "histogram:";
  Iter.of_array (histogram ~low:(-6.) ~width:4. ~bins:10 everywhere) (Printf.printf " %d");
  let mild = Iter.(everywhere |> filter (fun x -> x > 2.) |> take (hours / 4) |> to_array) in
  Array.stable_sort Float.compare mild;
  if mild <> [||] then Printf.printf "\nmedian of mild hours: %.4f" mild.(Array.length mild / 2);
  print_newline ();
  [ 1; 6; 12; 24 ]
  |> List.iter (fun lag ->
         let r = correlation (series hours 0) (Seq.drop lag (series (hours + lag) 1)) in
         Printf.printf "correlation at a lag of %d hours: %.4f\n" lag r);
  Seq.init stations (longest_dry_spell hours)
  |> Seq.fold_left Int.max 0
  |> Printf.printf "longest dry spell: %d hours\n"
