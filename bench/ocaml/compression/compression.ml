(* Compresses a log with LZW and then a Huffman code, expands it again, and checks its CRC-32. *)

let crc32 =
  let step crc =
    let shifted = Int32.shift_right_logical crc 1 in
    if Int32.logand crc 1l = 0l then shifted else Int32.logxor shifted 0xEDB88320l
  in
  let rec entry rounds crc = if rounds = 0 then crc else entry (rounds - 1) (step crc) in
  let table = Array.init 256 (fun byte -> entry 8 (Int32.of_int byte)) in
  let add crc c =
    Int32.logxor table.((Int32.to_int crc lxor Char.code c) land 255) (Int32.shift_right_logical crc 8)
  in
  fun text -> Int32.lognot (String.fold_left add (-1l) text)

module Lzw = struct
  let limit = 4096

  let encode text =
    let table = Hashtbl.create limit and codes = Dynarray.create () in
    let extend prefix c =
      match Hashtbl.find_opt table (prefix, c) with
      | Some code -> code
      | None ->
          let next = 256 + Hashtbl.length table in
          if next < limit then Hashtbl.add table (prefix, c) next;
          Dynarray.add_last codes prefix;
          Char.code c
    in
    let rest = String.sub text 1 (String.length text - 1) in
    Dynarray.add_last codes (String.fold_left extend (Char.code text.[0]) rest);
    Dynarray.to_array codes

  let decode codes =
    let table = Dynarray.init 256 (fun byte -> String.make 1 (Char.chr byte)) in
    let out = Buffer.create 1024 in
    let emit previous code =
      if previous <> "" && Dynarray.length table < limit then (
        let source = if code < Dynarray.length table then Dynarray.get table code else previous in
        Dynarray.add_last table (previous ^ String.sub source 0 1));
      Buffer.add_string out (Dynarray.get table code);
      Dynarray.get table code
    in
    ignore (Array.fold_left emit "" codes);
    Buffer.contents out
end

module Huffman = struct
  type tree = Symbol of int | Fork of tree * tree

  module Forest = Set.Make (struct
    type t = int * tree

    let compare = compare
  end)

  let build symbols =
    let counts = Array.make Lzw.limit 0 in
    Array.iter (fun s -> counts.(s) <- counts.(s) + 1) symbols;
    let pop forest = (Forest.min_elt forest, Forest.remove (Forest.min_elt forest) forest) in
    let rec join forest =
      let (m, a), forest = pop forest in
      if Forest.is_empty forest then a
      else
        let (n, b), forest = pop forest in
        join (Forest.add (m + n, Fork (a, b)) forest)
    in
    Array.to_seqi counts
    |> Seq.filter_map (fun (s, n) -> if n > 0 then Some (n, Symbol s) else None)
    |> Forest.of_seq |> join

  let encode tree symbols =
    let paths = Array.make Lzw.limit [] in
    let rec label path = function
      | Symbol s -> paths.(s) <- List.rev path
      | Fork (zero, one) ->
          label (0 :: path) zero;
          label (1 :: path) one
    in
    label [] tree;
    let bits = Array.fold_left (fun n s -> n + List.length paths.(s)) 0 symbols in
    let packed = Bytes.make ((bits + 7) / 8) '\000' in
    let put position bit =
      let index = position / 8 in
      Bytes.set_uint8 packed index (Bytes.get_uint8 packed index lor (bit lsl (position mod 8)));
      position + 1
    in
    ignore (Array.fold_left (fun position s -> List.fold_left put position paths.(s)) 0 symbols);
    packed

  let decode tree count packed =
    let position = ref 0 in
    let rec descend = function
      | Symbol s -> s
      | Fork (zero, one) ->
          let bit = (Bytes.get_uint8 packed (!position / 8) lsr (!position mod 8)) land 1 in
          incr position;
          descend (if bit = 0 then zero else one)
    in
    Array.init count (fun _ -> descend tree)
end

let server_log bytes =
  let out = Buffer.create bytes and pages = [| "index"; "search"; "cart"; "help/contact"; "login" |] in
  while Buffer.length out < bytes do
    let page = pages.(Random.int 5) in
    let status = if Random.int 9 = 0 then 404 else 200 in
    Printf.bprintf out "GET /%s.html status=%d bytes=%d\n" page status (Random.int 5000)
  done;
  Buffer.contents out

let () =
  let bytes = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1_500_000 in
  Random.init 43;
  let text = server_log bytes in
  let codes = Lzw.encode text in
  let tree = Huffman.build codes in
  let packed = Huffman.encode tree codes in
  let restored = Lzw.decode (Huffman.decode tree (Array.length codes) packed) in
  Printf.printf "%d bytes, %d codes, %d bytes packed\n" (String.length text) (Array.length codes)
    (Bytes.length packed);
  Printf.printf "CRC-32 %08lx before and %08lx after\n" (crc32 text) (crc32 restored)
