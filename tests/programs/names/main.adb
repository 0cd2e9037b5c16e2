--  Each subprogram is called 100 times, but Count_Shelf 200 times.
with Shop; use Shop;

procedure Main is
   procedure Leap is new Advance (7);
   Sum : Money := 0;
begin
   for Round in 1 .. 100 loop
      Restock (2);
      Restock (True);
      Sum := Sum + 1;
      Exported;
      Leap;
      Till.Ring;
   end loop;
end Main;
