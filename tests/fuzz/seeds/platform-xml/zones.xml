<platform version="4.1">
  <config><prop id="smpi/os" value="0:1e-6:1e-9"/></config>
  <zone id="all" routing="Floyd">
    <cluster id="a" prefix="a" suffix="" radical="0-2,5" speed="1Gf" bw="1GBps" lat="1us" bb_bw="2GBps" limiter_link="1GBps"/>
    <zone id="b" routing="Dijkstra">
      <host id="b0" speed="1Gf,2Gf" pstate="1"/><router id="r"/><host id="b1" speed="1Gf" core="2"/>
      <link id="s" bandwidth="1GBps" sharing_policy="SPLITDUPLEX"/>
      <route src="b0" dst="r"><link_ctn id="s" direction="UP"/></route>
      <route src="b1" dst="r" symmetrical="YES"><link_ctn id="s_DOWN"/></route>
    </zone>
    <zone id="c" routing="Cluster">
      <backbone id="bb" bandwidth="1GBps" latency="0"/>
      <cabinet id="k" prefix="k" suffix="" radical="0-1" speed="1Gf" bw="1GBps" lat="0"/>
      <host id="c0" speed="1Gf"/><host_link id="c0" up="bb" down="bb"/>
    </zone>
    <link id="x" bandwidth="1Gbps" latency="2ms" sharing_policy="FATPIPE"/>
    <zoneRoute src="a" dst="b" gw_src="aa_router" gw_dst="r"><link_ctn id="x"/></zoneRoute>
    <zoneRoute src="b" dst="c" gw_src="b0" gw_dst="k1"><link_ctn id="x"/></zoneRoute>
    <bypassZoneRoute src="a" dst="c" gw_src="a1" gw_dst="k0"><link_ctn id="x"/></bypassZoneRoute>
    <bypassRoute src="a0" dst="a0"><link_ctn id="x"/></bypassRoute>
  </zone>
</platform>
