model RedeclaredAgain "A redeclaration without `replaceable` is redeclared in turn"
  record Wall
    parameter Real mass = 1;
  end Wall;
  record Light = Wall(mass = 2);
  record Heavy
    extends Wall(mass = 3);
    parameter Real ballast = 10;
  end Heavy;
  model Room
    replaceable parameter Wall wall;
    Real mass = wall.mass;
  end Room;
  model LightRoom = Room(redeclare parameter Light wall);
  LightRoom room(redeclare parameter Heavy wall); //~ warning: was redeclared as `Light` without `replaceable`
  //~ room.mass(0) = 3
end RedeclaredAgain;
