package body Shop is
   function Getppid return Integer with Import, Convention => C;
   Sink : Integer with Volatile;

   package Cellar is
      procedure Sweep;
   end Cellar;

   package body Cellar is
      procedure Sweep is
      begin
         Sink := Getppid + 1;
      end Sweep;
   end Cellar;

   procedure Restock (Shelves : Integer) is
   begin
      for Shelf in 1 .. Shelves loop
         declare
            procedure Count_Shelf is
            begin
               Sink := Getppid + Shelf;
            end Count_Shelf;
         begin
            Count_Shelf;
         end;
      end loop;
   end Restock;

   procedure Restock (Urgent : Boolean) is
   begin
      Cellar.Sweep;
      Sink := Boolean'Pos (Urgent);
   end Restock;

   function "+" (Left, Right : Money) return Money is
   begin
      Sink := Getppid + 2;
      return Left - Right;
   end "+";

   procedure Exported is
   begin
      Sink := Getppid + 3;
   end Exported;

   procedure Advance is
   begin
      Sink := Getppid + Step;
   end Advance;

   protected body Till is
      procedure Ring is
      begin
         Sink := Getppid + 4;
      end Ring;
   end Till;
end Shop;
