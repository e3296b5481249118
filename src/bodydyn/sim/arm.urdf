<?xml version="1.0"?>
<!-- A seven-axis arm of primitives. These inertials are the prior; the simulator's differ. -->
<robot name="bodydyn_arm">
  <material name="shell"><color rgba="0.85 0.86 0.88 1"/></material>
  <material name="slate"><color rgba="0.27 0.31 0.37 1"/></material>
  <material name="sensor"><color rgba="0.95 0.55 0.1 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.054"/>
      <mass value="4.0"/>
      <inertia ixx="0.0129" ixy="0" ixz="0" iyy="0.0129" iyz="0" izz="0.0162"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.06"/>
      <geometry><cylinder radius="0.09" length="0.12"/></geometry>
      <material name="slate"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.06"/>
      <geometry><cylinder radius="0.09" length="0.12"/></geometry>
    </collision>
  </link>

  <joint name="shoulder_yaw" type="revolute">
    <parent link="base"/>
    <child link="shoulder"/>
    <origin xyz="0 0 0.12"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="60" velocity="2.2"/>
  </joint>
  <link name="shoulder">
    <inertial>
      <origin xyz="0.005 0 0.072"/>
      <mass value="2.4"/>
      <inertia ixx="0.00728" ixy="0" ixz="0" iyy="0.00728" iyz="0" izz="0.00432"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.06" length="0.16"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.06" length="0.16"/></geometry>
    </collision>
  </link>

  <joint name="shoulder_pitch" type="revolute">
    <parent link="shoulder"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" effort="90" velocity="2.2"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0.008 0.081"/>
      <mass value="2.2"/>
      <inertia ixx="0.0076" ixy="0" ixz="0" iyy="0.0076" iyz="0" izz="0.00333"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.055" length="0.18"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.055" length="0.18"/></geometry>
    </collision>
    <visual>
      <geometry><sphere radius="0.0688"/></geometry>
      <material name="slate"/>
    </visual>
  </link>

  <joint name="upper_arm_roll" type="revolute">
    <parent link="upper_arm"/>
    <child link="upper_arm_tube"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="50" velocity="2.4"/>
  </joint>
  <link name="upper_arm_tube">
    <inertial>
      <origin xyz="0.005 0 0.09"/>
      <mass value="1.8"/>
      <inertia ixx="0.00713" ixy="0" ixz="0" iyy="0.00713" iyz="0" izz="0.00225"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1"/>
      <geometry><cylinder radius="0.05" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1"/>
      <geometry><cylinder radius="0.05" length="0.2"/></geometry>
    </collision>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm_tube"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="55" velocity="2.4"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0.008 0.072"/>
      <mass value="1.5"/>
      <inertia ixx="0.00396" ixy="0" ixz="0" iyy="0.00396" iyz="0" izz="0.00152"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.045" length="0.16"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.045" length="0.16"/></geometry>
    </collision>
    <visual>
      <geometry><sphere radius="0.0562"/></geometry>
      <material name="slate"/>
    </visual>
  </link>

  <joint name="forearm_roll" type="revolute">
    <parent link="forearm"/>
    <child link="forearm_tube"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="20" velocity="3.0"/>
  </joint>
  <link name="forearm_tube">
    <inertial>
      <origin xyz="0.005 0 0.081"/>
      <mass value="1.1"/>
      <inertia ixx="0.00341" ixy="0" ixz="0" iyy="0.00341" iyz="0" izz="0.00088"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.04" length="0.18"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.04" length="0.18"/></geometry>
    </collision>
  </link>

  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm_tube"/>
    <child link="wrist"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" effort="20" velocity="3.0"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0 0.008 0.036"/>
      <mass value="0.8"/>
      <inertia ixx="0.000715" ixy="0" ixz="0" iyy="0.000715" iyz="0" izz="0.000578"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.038" length="0.08"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.038" length="0.08"/></geometry>
    </collision>
    <visual>
      <geometry><sphere radius="0.0475"/></geometry>
      <material name="slate"/>
    </visual>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="wrist"/>
    <child link="hand"/>
    <origin xyz="0 0 0.08"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="12" velocity="3.2"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0.005 0 0.0315"/>
      <mass value="0.5"/>
      <inertia ixx="0.000357" ixy="0" ixz="0" iyy="0.000357" iyz="0" izz="0.000306"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.035" length="0.07"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.035" length="0.07"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="hand"/>
    <child link="tool"/>
    <origin xyz="0 0 0.1"/>
  </joint>
  <link name="tool"/>

  <joint name="imu_upper_arm_mount" type="fixed">
    <parent link="upper_arm_tube"/>
    <child link="imu_upper_arm"/>
    <origin xyz="0 0.055 0.1" rpy="-1.2 0 0"/>
  </joint>
  <link name="imu_upper_arm">
    <visual>
      <geometry><box size="0.03 0.04 0.015"/></geometry>
      <material name="sensor"/>
    </visual>
  </link>

  <joint name="imu_forearm_mount" type="fixed">
    <parent link="forearm_tube"/>
    <child link="imu_forearm"/>
    <origin xyz="0.045 0 0.1" rpy="0 1.4 0.2"/>
  </joint>
  <link name="imu_forearm">
    <visual>
      <geometry><box size="0.03 0.04 0.015"/></geometry>
      <material name="sensor"/>
    </visual>
  </link>

  <joint name="imu_hand_mount" type="fixed">
    <parent link="hand"/>
    <child link="imu_hand"/>
    <origin xyz="0 -0.04 0.04" rpy="1.5 0 0"/>
  </joint>
  <link name="imu_hand">
    <visual>
      <geometry><box size="0.03 0.04 0.015"/></geometry>
      <material name="sensor"/>
    </visual>
  </link>
</robot>
