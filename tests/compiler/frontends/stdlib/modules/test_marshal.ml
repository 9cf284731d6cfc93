open Check

type shape = Leaf | Node of shape * int * shape
type cell = { id : int; mutable next : cell option }

exception Local of int

let copy ?(flags = []) (v : 'a) : 'a = Marshal.from_string (Marshal.to_string v flags) 0
let brief text = if String.length text > 100 then Digest.(to_hex (string text)) else text
let written ?(flags = []) v = attempt (fun () -> brief (Marshal.to_string v flags))
let read text = attempt (fun () -> (Marshal.from_string text 0 : Obj.t))

let round_trip v =
  written v;
  attempt (fun () -> compare (copy v) v)

let message body =
  let header = Bytes.make 20 '\000' in
  List.iteri
    (fun i n -> Bytes.set_int32_be header (4 * i) (Int32.of_int n))
    [ 0x8495A6BE; String.length body; 0; 0; 0 ];
  Bytes.to_string header ^ body

let encodings () =
  List.iter round_trip [ 0; 63; 64; -1; 127; 128; -129; 32768; (1 lsl 30) - 1; 1 lsl 30; min_int ];
  List.iter (fun n -> round_trip (String.make n 'x')) [ 0; 7; 8; 31; 32; 255; 256; 70_000 ];
  List.iter (fun n -> round_trip (Array.init n float)) [ 0; 1; 255; 256 ];
  List.iter (fun n -> round_trip (Array.init n Fun.id)) [ 1; 4; 5; 7; 8; 300 ];
  round_trip (-0., nan, Int32.min_int, -5l, Int64.min_int, -7n, Nativeint.max_int);
  show (copy (-5l, -7n, 1.5, [| 2.5 |], Some "text"));
  round_trip (List.fold_left (fun tree i -> Node (tree, i, Leaf)) Leaf (List.init 500 Fun.id));
  let forced v = let suspended = lazy (opaque v) in ignore (Lazy.force suspended); suspended in
  written (forced 1, forced "a");
  written (Lazy.from_val (opaque 1.5));
  written ~flags:[ Compat_32 ] (1 lsl 30);
  written ~flags:[ Compat_32 ] (Bytes.create 0xFFFFFC)

let sharing () =
  let item = ref (opaque 1) in
  written (item, item);
  written ~flags:[ No_sharing ] (item, item);
  show (let a, b = copy (item, item) in (a == b, a == item));
  show (let a, b = copy ~flags:[ No_sharing ] (item, item) in a == b);
  let items = Array.init 400 ref in
  round_trip (items, Array.copy items);
  let ring = { id = opaque 1; next = None } in
  ring.next <- Some { id = 2; next = Some ring };
  written ring;
  show (let ring = copy ring in Option.(get (get ring.next).next) == ring)

let identities () =
  let id e = Obj.Extension_constructor.(id (of_val e)) in
  let first, second, predefined = copy (Local 1, Exit, Not_found) in
  show (id first = id (Local 1), id second - id first, id predefined);
  show (match first with Local _ -> true | _ -> false)

let closures () =
  let flags = [ Marshal.Closures ] and step = opaque 3 and label = opaque "odd" in
  let rec even n = if n = 0 then "even" else odd (n - 1) step
  and odd n k = if n = 0 then label ^ string_of_int k else even (n - 1) in
  let f, g, h, same = copy ~flags (odd, even, List.map (( + ) step), odd) in
  Gc.full_major ();
  show (f 4 0, g 4, h [ 1; 2 ], f == same);
  show (Lazy.force (copy ~flags (lazy (step + 1))));
  let counter = object val mutable n = step method next = n <- n + 1; n end in
  show ((copy ~flags counter)#next, Oo.id (copy ~flags counter) = Oo.id counter);
  written even;
  written (1, odd);
  written stdout;
  written (Obj.new_block Obj.abstract_tag 1)

let buffers () =
  let buffer = Bytes.make 40 '.' in
  each [ 0; 20; 25; 26; 30 ] (fun room -> Marshal.to_buffer buffer 3 room "hello" []);
  show (Marshal.data_size buffer 3, Marshal.total_size buffer 3);
  show (Marshal.from_bytes buffer 3 : string);
  attempt (fun () -> Marshal.data_size buffer 0)

let foreign_messages () =
  read (message "\x0b\x3f\xf8\000\000\000\000\000\000");
  read (message "\x0d\001\x40\x04\000\000\000\000\000\000");
  read ("\x84\x95\xa6\xbf" ^ String.make 11 '\000' ^ "\001" ^ String.make 16 '\000' ^ "\x45");
  read "\x84\x95\xa6\xbd\x0a\x06\x01\000\000\000abcdef";
  read (String.sub (message "\x23abc") 0 22);
  List.iter
    (fun body -> read (message body))
    [ "\x1f"; "\x12"; "\x19_x\000"; "\x19_bigarr02\000"; "\x19_n\000\003";
      "\x18_j\000" ^ String.make 11 '\000' ^ "\x10" ^ String.make 8 '\000';
      "\x18_j\000" ^ String.make 8 '\000' ^ "\x40" ^ String.make 11 '\000';
      "\x08\000\000\x08\xf7\x10\000\000\000\000" ^ String.make 16 'z' ]

let channels () =
  let large = String.make 200_000 'y' in
  Out_channel.with_open_bin "values" (fun out ->
      output_value out [ 1; 2 ];
      Marshal.to_channel out large [ No_sharing ]);
  In_channel.with_open_bin "values" (fun file ->
      show (input_value file : int list);
      show (Marshal.from_channel file = large);
      attempt (fun () -> input_value file));
  let whole = Marshal.to_string "some text" [] in
  each [ String.sub whole 0 3; String.sub whole 0 12; String.sub whole 0 25; String.make 20 'x' ]
    (fun text ->
      Out_channel.with_open_bin "values" (fun out -> output_string out text);
      In_channel.with_open_bin "values" input_value)

let run () =
  List.iter
    (fun part -> part ())
    [ encodings; sharing; identities; closures; buffers; foreign_messages; channels ]
