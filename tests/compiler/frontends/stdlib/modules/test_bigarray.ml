open Check
open Bigarray

external get16 : (char, _, c_layout) Array1.t -> int -> int = "%caml_bigstring_get16"
external get32 : (char, _, c_layout) Array1.t -> int -> int32 = "%caml_bigstring_get32"
external set64 : (char, _, c_layout) Array1.t -> int -> int64 -> unit = "%caml_bigstring_set64"

let elements array =
  let count = Array.fold_left ( * ) 1 (Genarray.dims array) in
  let flat = reshape_1 (Genarray.change_layout array c_layout) count in
  List.init count (Array1.get flat)

let contents array = (Genarray.dims array, elements array)
let marshalled v = Digest.(to_hex (string (Marshal.to_string v [])))

let[@inline never] try_kind kind samples =
  let array = Array1.of_array kind c_layout samples in
  let copy = Marshal.from_string (Marshal.to_string array []) 0 in
  show (elements (genarray_of_array1 copy), Array1.size_in_bytes array, Array1.kind copy = kind);
  show (Hashtbl.hash array, marshalled array, compare array copy, array = copy, array < copy);
  Array1.fill copy samples.(1);
  show (compare array copy, compare copy array, copy.{Array.length samples - 1});
  let long = Array1.create kind fortran_layout 301 in
  Array1.fill long samples.(0);
  long.{60} <- samples.(1);
  show (Hashtbl.hash long, marshalled long, long.{301})

let kinds () =
  let floats = [| 0.1; -0.; 65519.; 65520.; 6e-8; 2049.; 2051.; -1e-5; 1e300; nan |] in
  try_kind float16 floats;
  try_kind float32 floats;
  try_kind float64 floats;
  let numbers = [| -1; 200; 40_000; 1 lsl 30; 5 |] in
  try_kind int8_signed numbers;
  try_kind int8_unsigned numbers;
  try_kind int16_signed numbers;
  try_kind int16_unsigned numbers;
  try_kind int numbers;
  try_kind int32 [| -1l; Int32.max_int |];
  try_kind int64 [| Int64.min_int; 3L |];
  try_kind nativeint [| -2n; 0x7FFFFFFFn; 0x80000000n |];
  try_kind char [| 'a'; '\255'; 'c' |];
  let complex = Complex.[| { re = 0.1; im = -2. }; { re = 0.1; im = 3. } |] in
  try_kind complex32 complex;
  try_kind complex64 complex

let[@inline never] try_layout layout =
  let cube = Array3.init int layout 2 3 4 (fun i j k -> (100 * i) + (10 * j) + k) in
  let whole = genarray_of_array3 cube in
  show (contents whole, Genarray.layout whole = layout, Array3.dim3 cube);
  each [ [| 1; 1; 1 |]; [| 0; 0; 0 |]; [| 2; 3; 4 |]; [| 1 |] ] (Genarray.get whole);
  each [ [| 1; 2; 3 |]; [| 1; 9; 1 |]; [||] ] (fun at -> Genarray.set whole at 7);
  each [ 2; 3; -1 ] (Genarray.nth_dim whole);
  each [ [||]; [| 6; 4 |]; [| -24 |]; Array.make 17 1 ] (fun dims -> contents (reshape whole dims));
  each [ [| -1 |]; Array.make 17 1; [| max_int; 9 |]; [| 0; 3 |] ] (fun dims ->
      Genarray.dims (Genarray.create int layout dims));
  whole

let views sub slice whole =
  each [ (1, 1); (0, 2); (2, 0); (1, 4); (1, -1) ] (fun (at, n) -> contents (sub whole at n));
  each [ [| 1 |]; [| 1; 2 |]; [| 1; 2; 3 |]; [| 9 |]; [| 1; 1; 1; 1 |] ] (fun at ->
      contents (slice whole at));
  Genarray.fill (slice whole [| 1; 2 |]) (-1);
  show (contents whole);
  attempt (fun () -> Genarray.blit whole (sub whole 1 1))

let lifetimes () =
  let tail n = Array1.sub (Array1.init float64 c_layout 1000 (fun i -> float (i + n))) 998 2 in
  let kept = List.init 20 tail in
  Gc.full_major ();
  show (List.map (fun (part : (float, float64_elt, c_layout) Array1.t) -> part.{1}) kept);
  let row = Array1.init int16_signed c_layout 6 Fun.id in
  Array1.blit (Array1.sub row 0 4) (Array1.sub row 2 4);
  show (contents (genarray_of_array1 row), Array0.get (Array0.of_value int c_layout 4))

let bytes () =
  let text = Array1.init char c_layout 70_000 (fun i -> Char.chr (i land 255)) in
  set64 text 3 0x8182838485868788L;
  each [ -1; 4; 69_998; 69_999 ] (get16 text);
  each [ 5; 69_997 ] (get32 text);
  show (marshalled text, Marshal.from_string (Marshal.to_string text []) 0 = text);
  Out_channel.with_open_bin "bytes" (fun out -> Out_channel.output_bigarray out text 1 69_999);
  let back = Array1.create char c_layout 70_000 in
  back.{0} <- '\000';
  In_channel.with_open_bin "bytes" (fun file ->
      show (In_channel.really_input_bigarray file back 1 69_999);
      show (In_channel.input_bigarray file back 0 1, back = text))

let run () =
  kinds ();
  let c = try_layout c_layout and fortran = try_layout fortran_layout in
  views Genarray.sub_left Genarray.slice_left c;
  views Genarray.sub_right Genarray.slice_right fortran;
  show (compare (Obj.repr c) (Obj.repr fortran), compare c (reshape c [| 24 |]));
  show (compare c (reshape c [| 2; 4; 3 |]));
  lifetimes ();
  bytes ()
