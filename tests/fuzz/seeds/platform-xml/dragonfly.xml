<platform version="4">
  <cluster id="c" prefix="n" suffix=".x" radical="1-99" speed="1Gf" bw="1GBps" lat="1us" sharing_policy="SHARED"
           topology="DRAGONFLY" topo_parameters="3,4;2,3;2,1;2" limiter_link="2GBps"/>
</platform>
