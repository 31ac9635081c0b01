<mujoco model="hopper">
  <option timestep="0.002" iterations="4" ls_iterations="8"/>
  <default>
    <joint axis="0 1 0" armature="0.5" damping="4"/>
    <geom type="capsule" contype="1" conaffinity="0"/>
    <motor gear="60" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="20 2 0.1" conaffinity="1"/>
    <body name="torso" pos="0 0 1.3">
      <joint name="forward" type="slide" axis="1 0 0" armature="0" damping="0"/>
      <joint name="up" type="slide" axis="0 0 1" armature="0" damping="0"/>
      <joint name="pitch" armature="0" damping="0"/>
      <geom fromto="0 0 0.2 0 0 -0.2" size="0.06"/>
      <body name="thigh" pos="0 0 -0.2">
        <joint name="hip" range="-60 60" stiffness="200"/>
        <geom fromto="0 0 0 0 0 -0.4" size="0.05"/>
        <body name="shin" pos="0 0 -0.4">
          <joint name="knee" range="-60 60" stiffness="200"/>
          <geom fromto="0 0 0 0 0 -0.45" size="0.04"/>
          <body name="foot" pos="0 0 -0.45">
            <joint name="ankle" range="-40 40" stiffness="300"/>
            <geom fromto="-0.25 0 0 0.25 0 0" size="0.05"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="hip"/>
    <motor joint="knee"/>
    <motor joint="ankle"/>
  </actuator>
</mujoco>
