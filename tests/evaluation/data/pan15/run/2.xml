<author id="2" type="twitter" lang="en" age_group="35-49" gender="male" extroverted="0.2" stable="0.1" agreeable="0.0" conscientious="0.1" open="0.3"/>
