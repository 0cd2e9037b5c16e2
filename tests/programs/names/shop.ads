package Shop is
   type Money is new Integer;
   procedure Restock (Shelves : Integer);
   procedure Restock (Urgent : Boolean);
   function "+" (Left, Right : Money) return Money;
   procedure Exported with Export, Convention => C, External_Name => "shop_exported";

   generic
      Step : Integer;
   procedure Advance;

   protected Till is
      procedure Ring;
   end Till;
end Shop;
