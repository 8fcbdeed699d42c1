model Lexical "3.4 to 3.6: numbers, quoted names and Unicode"
  Real x = .25, y = 1.e1, 'a"b' = 2;
  Real z = 'a\"b';
  String text = "größe → ∞";
equation
  assert(x + y + z == 12.25 and text == "größe" + " → ∞", "lexical");
end Lexical;
