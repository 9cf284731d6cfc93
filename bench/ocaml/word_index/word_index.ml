(* Text handling: generates prose, wraps it into lines, then counts words and builds an index. *)

module Words = Map.Make (String)
module Lines = Set.Make (Int)

let syllables = [| "ka"; "lo"; "mi"; "ren"; "tu"; "sha"; "vor"; "e"; "din"; "pa"; "ost"; "ul" |]

let random_word () =
  let syllable _ = syllables.(Random.int (1 + Random.int (Array.length syllables))) in
  String.concat "" (List.init (1 + Random.int 4) syllable)

let sentence () =
  let words = List.init (3 + Random.int 12) (fun _ -> random_word ()) in
  String.capitalize_ascii (String.concat " " words) ^ if Random.int 5 = 0 then "?" else "."

let wrap width text =
  let page = Buffer.create 4096 in
  let add column word =
    let length = String.length word in
    let fits = column + 1 + length <= width in
    if column > 0 then Buffer.add_char page (if fits then ' ' else '\n');
    Buffer.add_string page word;
    if fits && column > 0 then column + 1 + length else length
  in
  ignore (List.fold_left add 0 (String.split_on_char ' ' text));
  Buffer.contents page

let is_letter = function 'a' .. 'z' | 'A' .. 'Z' -> true | _ -> false

let words_of line =
  let rec word_end i = if i < String.length line && is_letter line.[i] then word_end (i + 1) else i in
  let rec scan i =
    if i >= String.length line then []
    else if is_letter line.[i] then
      let stop = word_end i in
      String.lowercase_ascii (String.sub line i (stop - i)) :: scan stop
    else scan (i + 1)
  in
  scan 0

let count table key =
  Hashtbl.replace table key (1 + Option.value (Hashtbl.find_opt table key) ~default:0)

let most_frequent n table =
  Hashtbl.fold (fun key count all -> (key, count) :: all) table []
  |> List.sort (fun (a, m) (b, n) -> if m <> n then compare n m else compare a b)
  |> List.filteri (fun rank _ -> rank < n)

let letters word = String.to_seq word |> List.of_seq |> List.sort Char.compare

let () =
  let sentences = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 14_000 in
  Random.init 11;
  let text = wrap 72 (String.concat " " (List.init sentences (fun _ -> sentence ()))) in
  let lines = String.split_on_char '\n' text in
  let counts = Hashtbl.create 64 and anagrams = Hashtbl.create 64 and index = ref Words.empty in
  let record number word =
    let add seen = Some (Lines.add number (Option.value seen ~default:Lines.empty)) in
    count counts word;
    if String.length word > 5 then index := Words.update word add !index
  in
  List.iteri (fun number line -> List.iter (record (number + 1)) (words_of line)) lines;
  Words.iter (fun word _ -> count anagrams (letters word)) !index;
  Printf.printf "%d bytes, %d lines, %d distinct words, %d indexed in %d anagram classes\n"
    (String.length text) (List.length lines) (Hashtbl.length counts) (Words.cardinal !index)
    (Hashtbl.length anagrams);
  List.iter (fun (word, n) -> Printf.printf "%-10s %6d\n" word n) (most_frequent 5 counts);
  Words.to_seq_from "m" !index |> Seq.take 3
  |> Seq.iter (fun (word, seen) ->
         Printf.printf "%s: lines %d to %d\n" word (Lines.min_elt seen) (Lines.max_elt seen))
